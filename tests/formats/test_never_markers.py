import pytest

from engine_pins.formats.markers import never_applies


@pytest.mark.parametrize(
    "marker",
    [
        "sys_platform == 'never'",
        "sys_platform=='nonexistent'",
        "'never' == platform_system",
        "os_name == 'none' or platform_machine == 'no_machine'",
        "python_version < '0'",
        "python_version < '3'",
        "python_version == '99'",
        "sys_platform == 'linux' and sys_platform == 'win32'",
        "sys_platform == 'never' and python_version >= '3.10'",
    ],
)
def test_no_real_system_meets(marker):
    assert never_applies(marker)


@pytest.mark.parametrize(
    "marker",
    [
        None,
        "sys_platform == 'win32'",
        "sys_platform == 'freebsd14'",
        "sys_platform != 'never'",
        "platform_machine == 's390x'",
        "python_version < '3.9'",
        "sys_platform == 'never' or sys_platform == 'darwin'",
    ],
)
def test_some_real_system_meets(marker):
    assert not never_applies(marker)
