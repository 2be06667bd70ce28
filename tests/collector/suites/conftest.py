import pytest

from collector.backends.hip import Hip


@pytest.fixture(
    params=[
        "cpu",
        pytest.param("cuda", marks=pytest.mark.gpu),
        pytest.param("hip", marks=pytest.mark.gpu),
        pytest.param("sycl", marks=pytest.mark.sycl),
    ]
)
def library(request, monkeypatch):
    """Each backend that has BLAS and LAPACK. `hip` runs its calls on NVIDIA, and not on AMD."""
    monkeypatch.setattr(Hip, "is_rocm", False)
    return request.param
