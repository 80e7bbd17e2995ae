from concurrent.futures import ThreadPoolExecutor

import pytest

from lifelog.errors import InvalidInputError, LifelogError, NotFoundError
from lifelog_ingest.devices import Device, DeviceRegistry

CAM = Device("me", "cam")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "devices.passwd"


def test_password_works_for_its_own_device_until_revoked(path):
    password = DeviceRegistry(path).add(CAM).password.encode()
    registry = DeviceRegistry(path)
    registry.add(Device("you", "cam"))
    assert registry.verify(CAM, password)
    assert not registry.verify(CAM, b"")
    assert not registry.verify(Device("you", "cam"), password)
    registry.revoke(CAM)
    assert not registry.verify(CAM, password)
    with pytest.raises(NotFoundError):
        registry.revoke(CAM)


def test_file_is_private_and_holds_no_password(path):
    assert DeviceRegistry(path).add(CAM).password not in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600


def test_adding_again_leaves_the_first_password_working(path):
    registry = DeviceRegistry(path)
    password = registry.add(CAM).password.encode()
    with pytest.raises(InvalidInputError, match="exists"):
        registry.add(CAM)
    assert registry.verify(CAM, password)


def test_devices_added_at_once_all_stay(path):
    devices = [Device("me", f"cam{n}") for n in range(8)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda device: DeviceRegistry(path).add(device), devices))
    assert DeviceRegistry(path).devices_of("me") == devices
    assert DeviceRegistry(path).devices_of("m") == []


def test_file_edited_by_hand_keeps_its_users_and_comments(path):
    path.write_bytes(b"\xef\xbb\xbf# ours\r\n\r\ningest-0:secret\r\n")
    DeviceRegistry(path).add(CAM)
    assert path.read_text().splitlines()[1:3] == ["# ours:", "ingest-0:secret"]


def test_newer_registry_is_refused(path):
    DeviceRegistry(path).add(CAM)
    path.write_text(path.read_text().replace("version:1", "version:2"))
    with pytest.raises(LifelogError, match="version 2"):
        DeviceRegistry(path).devices_of("me")
