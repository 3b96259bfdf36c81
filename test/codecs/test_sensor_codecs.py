"""Clouds, images, calibrations and fixes as drivers lay them out."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from mmp_planner_ros.codecs.sensors import decode_camera, decode_cloud, decode_fix, decode_image
from mmp_planner_ros.demo.sensor_recording import SensorMessages
from mmp_planner_ros.errors import MmpError

make = SensorMessages()
XYZ = np.random.default_rng(0).uniform(-9, 9, (3, 12)).astype(np.float32)
PLAIN = [("x", "f4"), ("y", "f4"), ("z", "f4"), ("intensity", "f4")]
OUSTER = {
    "names": ["x", "y", "z", "ring", "intensity"],
    "formats": ["f4"] * 3 + ["u1", "f4"],
    "offsets": [0, 4, 8, 13, 17],
    "itemsize": 48,
}


def cloud(layout=PLAIN, shape=(12,), **values):
    points = np.zeros(12, layout)
    for name, column in {**dict(zip("xyz", XYZ)), "intensity": np.arange(12), **values}.items():
        if name in points.dtype.names:
            points[name] = column
    return make.cloud(1.0, points.reshape(shape))


@pytest.mark.parametrize(
    "message",
    [
        cloud(),
        cloud([("intensity", "u1"), ("z", "f8"), ("y", "f8"), ("x", "f8")]),
        cloud([("x", ">f4"), ("y", ">f4"), ("z", ">f4"), ("intensity", ">u2")]),
        cloud(OUSTER, (3, 4)),
        replace(cloud(), row_step=0),
        replace(
            cloud(shape=(3, 4)),
            row_step=70,
            data=np.pad(cloud().data.reshape(3, 64), ((0, 0), (0, 6))).ravel(),
        ),
    ],
    ids=["plain", "doubles in reverse", "big-endian", "padded points", "no row_step", "padded rows"],
)
def test_any_layout_gives_the_same_cloud(message):
    found = decode_cloud(message)
    np.testing.assert_array_equal(found.xyz, XYZ)
    np.testing.assert_array_equal(found.intensity, np.arange(12))


@pytest.mark.parametrize("kind", ["<f4", "<u4", ">u4"])
def test_packed_colour(kind):
    packed = np.full(12, 0xFFFF8001, np.uint32).view(kind[1:])
    message = cloud([*((axis, kind[0] + "f4") for axis in "xyz"), ("rgb", kind)], rgb=packed)
    assert decode_cloud(message).colour[:, 0].tolist() == [255, 128, 1]


def with_field(**changes):
    message = cloud()
    return replace(message, fields=[replace(message.fields[0], **changes), *message.fields[1:]])


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (replace(cloud(), width=0), "is empty"),
        (replace(cloud(), data=cloud().data[:-1]), "191 bytes"),
        (replace(cloud(), height=2**31), "too many points"),
        (replace(cloud(), point_step=0, row_step=0), "outside its point_step"),
        (replace(cloud(), header=make.header("", 1.0)), "no frame_id"),
        (cloud(PLAIN[:2]), "no field z. It has: x, y"),
        (with_field(datatype=9), "unknown datatype 9"),
        (with_field(offset=14), "outside its point_step"),
        (cloud([(axis, "i2") for axis in "xyz"]), "int16, with no unit"),
    ],
)
def test_a_malformed_cloud_is_refused_by_name(message, cause):
    with pytest.raises(MmpError, match=cause):
        decode_cloud(message)


def test_thinning_keeps_every_beam():
    points = np.zeros((2048, 128), PLAIN)
    points["z"] = np.arange(128)
    beams = decode_cloud(make.cloud(1.0, points)).xyz[2]
    assert len(beams) < 150_000 and len(np.unique(beams)) == 128


def raw(encoding, pixels):
    header, step = make.header("camera", 1.0), pixels[0].size
    return make.make("sensor_msgs/Image", header, *pixels.shape[:2], encoding, 0, step, pixels.ravel())


ORANGE = np.full((8, 8, 3), (250, 120, 10), np.uint8)


@pytest.mark.parametrize(
    "message",
    [
        make.image(1.0, ORANGE),
        make.image(1.0, ORANGE, "PNG"),
        raw("rgb8", ORANGE),
        raw("bgra8", cv2.cvtColor(ORANGE, cv2.COLOR_RGB2BGRA)),
        raw("bayer_rggb8", np.tile(np.array([[250, 120], [120, 10]], np.uint8), (4, 4))),
        raw("bayer_grbg8", np.tile(np.array([[120, 250], [10, 120]], np.uint8), (4, 4))),
    ],
)
def test_images_come_as_rgb(message):
    np.testing.assert_allclose(decode_image(message).pixels()[4, 4], (250, 120, 10), atol=3)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw("mono8", ORANGE[..., 0]), 'encoding is "mono8"'),
        (replace(raw("rgb8", ORANGE), height=9), "192 bytes"),
        (replace(make.image(1.0, ORANGE), data=np.zeros(9, np.uint8)), "not an intact JPEG or PNG"),
        (make.image(1.0, ORANGE[..., 0]), "no colour"),
    ],
)
def test_an_unusable_image_is_refused_by_name(message, cause):
    with pytest.raises(MmpError, match=cause):
        decode_image(message).pixels()


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", (-0.3, 0.05, 0.01, -0.02, 0.0)),
        ("rational_polynomial", (0.5, 0.1, 0.0, 0.0, 0.01, 0.8, 0.2, 0.02)),
        ("equidistant", (0.1, -0.05, 0.01, 0.0)),
    ],
)
def test_points_take_the_pixel_that_opencv_projects_them_to(model, d):
    info = make.camera(1.0, (256, 200), 150.0, d, model)
    rows, cols = np.indices((200, 256), np.uint8)
    image = decode_image(raw("rgb8", np.dstack([cols, rows, rows])))
    points = np.random.default_rng(0).uniform((-0.6, -0.5, 1), (0.6, 0.5, 2), (50, 3))
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    expected = project(points[None], np.zeros(3), np.zeros(3), info.k.reshape(3, 3), np.array(d))[0]
    seen, colours = decode_camera(info).colours(image, points.T)
    assert seen.all()
    np.testing.assert_allclose(colours[:2].T, expected.reshape(-1, 2), atol=0.501)


def test_points_behind_or_beside_the_camera_get_no_colour():
    camera = decode_camera(make.camera(1.0, (8, 8), 5.0, (-0.3, 0, 0, 0, 0)))
    seen, _ = camera.colours(
        decode_image(raw("rgb8", ORANGE)), np.array([(0, 0, -1), (1.8, 0, 1), (0, 0, 1.0)]).T
    )
    assert seen.tolist() == [False, False, True]


def test_an_uncalibrated_camera_is_refused():
    with pytest.raises(MmpError, match="not calibrated"):
        decode_camera(make.camera(1.0, (8, 8), 0.0))


def test_which_fixes_are_usable():
    poor = [
        make.fix(1, (48, 11), status=-1),
        make.fix(1, (0, 0)),
        make.fix(1, (np.nan, 11)),
        make.fix(1, (48, 11), 30),
    ]
    assert not any(decode_fix(message).is_usable for message in poor)
    assert decode_fix(make.fix(1, (48, 11), error=0, status=-2)).is_usable  # a driver that fills in neither
