import numpy as np
from timed_trips import ALONG, HALL, slow_zone, timed

from mmp_planner_ros import load_scene, save_scene
from mmp_planner_ros.files.paths import read_timed_paths


def test_a_scenes_routes_keep_their_times(tmp_path):
    trip, scene = timed(HALL, ALONG, slow_zone), save_scene(tmp_path, HALL)
    np.savetxt(tmp_path / "log.csv", np.c_[trip.stamps, trip.points], delimiter=",", header="t,x,y")
    (read,) = load_scene(scene, tmp_path / "log.csv").demonstrations()
    np.testing.assert_allclose(read.stamps, trip.stamps)


def test_a_gpx_track_gives_its_times(tmp_path):
    fix = '<trkpt lat="47.0000{0}" lon="8"><time>2026-03-01T10:00:0{0}Z</time></trkpt>'
    track = "".join(map(fix.format, (1, 2, 4)))
    (tmp_path / "walk.gpx").write_text(f'<gpx version="1.1"><trk><trkseg>{track}</trkseg></trk></gpx>')
    assert np.diff(read_timed_paths(tmp_path / "walk.gpx", None)[1]["walk"]).tolist() == [1, 2]


def test_a_few_missing_times_are_interpolated_and_many_are_no_times(tmp_path):
    (tmp_path / "log.csv").write_text("t,x,y\n10,0,0\n11,1,0\nn/a,2,0\n13,3,0\n")
    assert read_timed_paths(tmp_path / "log.csv")[1]["log"].tolist() == [10, 11, 12, 13]
    (tmp_path / "log.csv").write_text("t,x,y\n10,0,0\n,1,0\n,2,0\n13,3,0\n")
    assert read_timed_paths(tmp_path / "log.csv")[1] == {}
