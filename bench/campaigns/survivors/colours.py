import library


def convert(rgb: list[float]) -> list[tuple[float, ...]]:
    hls, hsv = library.rgb_to_hls(*rgb), library.rgb_to_hsv(*rgb)
    return [hls, hsv, library.hls_to_rgb(*hls), library.hsv_to_rgb(*hsv)]
