import pytest


@pytest.fixture(
    params=[
        "cpu",
        pytest.param("cuda", marks=pytest.mark.gpu),
        pytest.param("sycl", marks=pytest.mark.sycl),
    ]
)
def library(request):
    """Each backend that has BLAS and LAPACK."""
    return request.param
