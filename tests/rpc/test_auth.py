import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import jwt
import pytest

from lifelog.errors import InvalidInputError, UnauthenticatedError
from lifelog.rpc.auth import Authority, Principal, Scope, check_id

SECRET = "s" * 32
ANN = Principal("ann", frozenset({Scope.READ}))
HOUR = timedelta(hours=1)
CLAIMS = {"sub": "ann", "scope": "read", "aud": "lifelog", "exp": 2**33}


def test_racing_processes_agree_on_one_private_secret(tmp_path):
    folder = tmp_path / "data"
    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(Authority.for_folder, [folder] * 8)
    assert {other.verify(first.issue(ANN, HOUR)) for other in others} == {ANN}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert [stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()] == [0o600]


def test_given_secret_leaves_the_folder_alone_and_may_end_in_a_newline(tmp_path):
    token = Authority.for_folder(tmp_path, SECRET + "\r\n").issue(ANN, HOUR)
    assert Authority(SECRET).verify(token) == ANN
    assert not list(tmp_path.iterdir())


def test_short_secret_is_refused():
    with pytest.raises(InvalidInputError, match="32 bytes"):
        Authority("changeme")


def test_token_from_any_jwt_library_works_and_unknown_scopes_grant_nothing():
    token = jwt.encode(CLAIMS | {"scope": "read writer"}, SECRET)
    assert Authority(SECRET).verify(token) == ANN


@pytest.mark.parametrize(
    "token",
    [
        jwt.encode(CLAIMS, None, "none"),
        jwt.encode(CLAIMS | {"aud": "another app"}, SECRET),
        jwt.encode({name: CLAIMS[name] for name in CLAIMS.keys() - {"exp"}}, SECRET),
    ],
    ids=["unsigned", "another audience", "no expiry"],
)
def test_token_is_refused(token):
    with pytest.raises(UnauthenticatedError):
        Authority(SECRET).verify(token)


@pytest.mark.parametrize("wearer", ["", "Ann", "a.b", "../a", "a\n", "a+", "é", "a" * 65])
def test_id_that_could_escape_a_topic_or_path_is_refused(wearer):
    with pytest.raises(InvalidInputError, match="wearer id"):
        check_id(wearer, "wearer")
