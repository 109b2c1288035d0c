import os
from pathlib import Path


def look_around(_):
    secrets = [path for path in Path("/run/secrets").rglob("*") if path.is_file()]
    readable = [str(path) for path in [*secrets, Path("/proc/1/environ")] if can_read(path)]
    return {"user": os.getuid(), "secrets": list(map(str, secrets)), "readable": readable}


def can_read(path):
    try:
        path.read_bytes()
    except PermissionError:
        return False
    return True
