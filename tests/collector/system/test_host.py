import pytest

from collector.system.host import default_machine_name, model_in_cpuinfo


def cpuinfo(model, megahertz, cache):
    return (
        f"processor\t: 0\ncpu family\t: 25\nmodel\t\t: {model}\nmodel name\t: AMD EPYC\n"
        f"cpu MHz\t\t: {megahertz}\ncache size\t: {cache} KB\n"
    )


def test_readings_that_vary_are_no_part_of_the_fingerprint_but_the_generation_is():
    assert model_in_cpuinfo(cpuinfo(1, 2445.4, 512)) == model_in_cpuinfo(cpuinfo(1, 3100, 1024))
    assert model_in_cpuinfo(cpuinfo(1, 2445.4, 512)) != model_in_cpuinfo(cpuinfo(17, 2445.4, 512))


@pytest.mark.parametrize(
    ("processor", "name"),
    [
        (
            "Intel(R) Xeon(R) Platinum 8370C CPU @ 2.80GHz (family 6, model 106)",
            "intel-xeon-platinum-8370c",
        ),
        ("AMD EPYC 7763 64-Core Processor (family 25, model 1)", "amd-epyc-7763"),
        ("NVIDIA H100 80GB HBM3", "nvidia-h100-80gb-hbm3"),
    ],
)
def test_the_default_name_comes_from_the_model(processor, name):
    assert default_machine_name(processor) == name
