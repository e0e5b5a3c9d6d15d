"""Google's `tokeninfo`.

The sandbox never gets a real token, so it takes any token as the user's.
"""

from medic.sandbox.world import Json, World

_CLIENT = "sandbox.apps.googleusercontent.com"
_SECONDS_LEFT = 3599


def tokeninfo(world: World, token: str) -> tuple[int, Json]:
    if not token:
        missing = "Either access_token, id_token, or token_handle required"
        return 400, {"error": "invalid_token", "error_description": missing}
    if world.user is None:
        return 400, {"error": "invalid_token", "error_description": "Invalid Value"}
    # Every value is a string, including numbers and booleans.
    return 200, {
        "azp": _CLIENT,
        "aud": _CLIENT,
        "sub": "100000000000000000001",
        "scope": "https://www.googleapis.com/auth/userinfo.email openid",
        "exp": str(int(world.now.timestamp()) + _SECONDS_LEFT),
        "expires_in": str(_SECONDS_LEFT),
        "email": world.user,
        "email_verified": "true",
        "access_type": "offline",
    }
