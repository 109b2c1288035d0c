def f(line: str) -> str:
    method, _, rest = line.partition(" ")
    if method not in ("GET", "PUT"):
        return "unknown method"
    if not rest.startswith("/"):
        return "relative"
    path, mark, query = rest.partition("?")
    if ".." in path:
        return "climbs"
    if method == "PUT":
        if path.endswith(".lock"):
            return "locked"
        return "stored"
    if not mark:
        return "page"
    name, _, value = query.partition("=")
    if name != "id":
        return "unknown parameter"
    if not value.isdigit():
        return "not a number"
    if int(value) > 900:
        return "missing"
    return "found"
