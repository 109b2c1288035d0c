import threading
import wave
from http.server import BaseHTTPRequestHandler, HTTPServer

import models
import numpy as np
import pytest
from lab import FLIP, ONNX, SOURCES, failing, same_label
from models import PICTURES
from PIL import Image, ImageOps

NAMES = ["ant", "bee", "cat", "dog"]


def save_picture(lab, path, picture, **options):
    (lab.work / path).parent.mkdir(parents=True, exist_ok=True)
    picture.save(lab.work / path, **options)


def test_failures_in_a_folder_of_pictures_export_as_a_data_set(lab):
    labels = models.classes()
    for at, (picture, label) in enumerate(zip(PICTURES, labels)):
        save_picture(lab, f"photos/{NAMES[label]}/{at:02}.png", Image.fromarray(picture[0]))
    by_path = np.argsort(labels, kind="stable")
    lab.campaign(ONNX, {"files": "photos", "labels": "folders"}, relations=FLIP)
    result = lab.run(1)
    assert result["neural"]["accuracy"] == 1
    assert failing(result) == list(np.flatnonzero(models.moved_by_flipping()[by_path]))

    lines = lab.export(result)
    x, y = np.load(lab.exported / "x.npy"), np.load(lab.exported / "y.npy")
    assert all(models.classes(x) != y)
    for line, picture, label in zip(lines, x, y):
        assert (picture == PICTURES[by_path[line["source"]]][..., ::-1]).all()
        assert label == line["label"] == labels[by_path[line["source"]]]
        assert line["file"].startswith(f"{label}/")
        assert (np.array(Image.open(lab.exported / line["file"])) == picture[0]).all()


def test_export_takes_a_result_made_elsewhere_and_overwrites_nothing(lab):
    lab.campaign(relations=FLIP)
    lab.run(1, "--out=../out", "--data=../elsewhere")
    command = ["export", ".", "../set", "--from=../out/result.json"]
    lab.morphgrid(0, *command)
    # Without labels, the right answer is the network's own for the source.
    assert list(np.load(lab.root / "set/y.npy")) == list(models.classes()[models.moved_by_flipping()])
    lab.morphgrid(2, *command)
    assert "not empty" in lab.processes[-1].log.read_text()


@pytest.mark.parametrize("shape", [[3, 8, 8], [8, 8, 3]], ids=["chw", "hwc"])
def test_pictures_of_any_kind_reach_the_model_as_pillow_reads_them(lab, shape):
    colours = Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8, 4), np.uint8))
    turned = Image.Exif()
    turned[0x0112] = 6
    save_picture(lab, "photos/a.png", colours)
    save_picture(lab, "photos/b.png", colours.convert("L"))
    save_picture(lab, "photos/c.png", colours.convert("RGB").convert("P"))
    save_picture(lab, "photos/d.jpg", colours.convert("RGB"), quality=95, subsampling=0)
    save_picture(lab, "photos/e.jpg", colours.convert("L"), exif=turned)
    paths = sorted((lab.work / "photos").iterdir())
    expected = np.array([ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths])
    expected = expected if shape[2] == 3 else expected.transpose(0, 3, 1, 2)
    lab.save(pixels=np.float32(expected).reshape(len(paths), -1))
    lab.save_model("same.onnx", models.linear(np.eye(192), shape))
    # Decoders of JPEG round differently.
    relations = {"pixels": {"followup": "x", "expect": "close(fx, label, abs_tol=3)"}}
    lab.campaign({"onnx": "same.onnx"}, {"files": "photos", "labels": "pixels.npy"}, relations=relations)
    assert lab.run(0)["groups"]["held"] == len(paths)


def test_sounds_are_read_and_exported_as_wav(lab):
    tone = np.sin(np.arange(200) * 0.3)
    (lab.work / "sounds").mkdir()
    tracks = np.int16([tone * level * 32767 for level in [0.1, 0.3, 0.6, 0.9]])
    for at, track in enumerate(tracks):
        with wave.open(str(lab.work / f"sounds/{at}.wav"), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(track.tobytes())
    # The one output is the tone's level.
    lab.save_model("level.onnx", models.linear((tone / (tone @ tone))[:, None]))
    relations = {"quieter": {"followup": "audio.volume(x, -20)", "expect": "fx[0] - fy[0] < 0.5"}}
    lab.campaign({"onnx": "level.onnx"}, {"files": "sounds"}, relations=relations)
    result = lab.run(1)
    assert failing(result) == [2, 3]
    for line, followup in zip(lab.export(result), np.load(lab.exported / "x.npy")):
        assert followup == pytest.approx(tracks[line["source"]] / 32768 / 10, abs=1e-5)
        header = (lab.exported / line["file"]).read_bytes()[:28]
        assert (header[8:12], int.from_bytes(header[24:], "little")) == (b"WAVE", 8000)


@pytest.fixture
def hub(lab):
    """Stands in for the Hub, with one model. Gives the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if not self.path.endswith("/tiny.onnx"):
                return self.send_error(404)
            body = models.tiny().SerializeToString()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        lab.environment = {name: value for name, value in lab.environment.items() if "proxy" not in name.lower()}
        lab.environment["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        yield asked
        server.shutdown()


def test_a_file_from_the_hub_is_downloaded_once_for_each_revision(lab, hub):
    for repository in ["owner/zoo", "owner/zoo", "owner/zoo@v2"]:
        lab.expect_outputs(models.scores(), {**ONNX, "onnx": f"hf://{repository}/small/tiny.onnx"})
    assert hub == [f"/owner/zoo/resolve/{revision}/small/tiny.onnx" for revision in ["main", "v2"]]


def test_a_file_that_the_hub_lacks_is_named(lab, hub):
    lab.campaign({"onnx": "hf://owner/zoo/absent.onnx"}, SOURCES, relations=same_label(same="x"))
    message = lab.refusal()
    assert "hf://owner/zoo/absent.onnx" in message and "404" in message
