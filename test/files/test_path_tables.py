import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.paths import read_pairs, read_paths, write_paths

PATHS = {"north lane": [[1.5, -2.25], [1234.5, 4.0]], "7": [[0.125, 6.0]]}


def read(folder, content, reader=read_paths):
    (folder / "paths.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return {name: points.tolist() for name, points in reader(folder / "paths.csv").items()}


@pytest.mark.parametrize(
    "text",
    [
        "path_id,x,y\nnorth lane,1.5,-2.25\nnorth lane,1234.5,4\n7,0.125,6",
        "\ufeffPath ID,X,Y\r\nnorth lane,1.5,-2.25\r\nnorth lane,1234.5,4\r\n7,0.125,6\r\n",
        "path_id,x,y\n,[m],[m]\nnorth lane,1.5,-2.25\nnorth lane,1234.5,4\n7,0.125,6",
        "sep=;\npath_id;x;y\nnorth lane;1,5;-2,25\nnorth lane;1234,5;4\n7;0,125;6\n",
        'path_id,x,y\n"north lane","1,5","-2,25"\nnorth\xa0lane,"1234,5",4\n7,"0,125",6\n',
        "Drives; x, y,,\n\npath_id,x,y\n\nnorth lane,1.5,-2.25\n,,\nnorth lane,1234.5,4,\n7,0.125,6\n\n",
        "t\ty (m)\tpath_id\tx [m]\n0\t−2.25\tnorth lane\t1.5\n1\t4\tnorth lane\t1.2345e3\n2\t6\t7\t.125\n",
        "# path_id, x, y\rnorth lane , +1.5, -2.25\rnorth lane, 1234.5, 4\r7, 0.125, 6\r",
    ],
)
def test_tables_as_people_save_them_give_the_same_paths(tmp_path, text):
    assert read(tmp_path, text) == PATHS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "there are no columns x and y in metres; expected a header such as path_id,x,y"),
        ("0.5,1,2\n1.5,3,4\n", "the first column may be x, a time or an id"),
        ("lat,lon\n48.1,11.5\n48.2,11.5\n", "give a GeoTIFF"),
        ("path_id,x (ft),y (ft)\n0,1,2\n", "no columns x and y in metres"),
        ("gps_x,gps_y,odom_x,odom_y\n1,2,3,4\n", 'both "gps_x" and "odom_x" may be'),
        ("1,0,odom,base_link,1,2,0,0,0,0,1\n1,0,map,odom,1,2,0,0,0,0,1\n", "several frames"),
        ("path_id,x,y\nDock,1,2\ndock,3,4\n", 'line 3: path_id "dock" follows "Dock"'),
        ("path_id,x,y,X\n0,1,2,3\n", "two columns named x"),
        ("path_id,x,y\n", "no rows under the header"),
        ("path_id,x,y\n0,1,5,2,5\n", "line 2: the table has 3 columns, and this row 5; decimal commas need"),
        ("title\npath_id,x,y\n0,1,2\n0,3", "line 4: the table has 3 columns, and this row 2"),
        ("path_id,x,y\n0,1,NaN\n", 'line 2: y must be a plain number of metres, not "NaN"'),
        ("path_id,x,y\n0,1e300,1\n", "x must be a plain number"),
        ("path_id;x;y\n0;1.234,5;2\n", 'not "1.234,5"'),
        ("path_id;x;y\n0;1.234;2,5\n", "mix commas and points"),
        ('path_id,x,y\n0,"1,234",2\n', "may mark thousands"),
        ("path_id,x,y\n0,1,2\n,3,4\n", "line 3: path_id is empty"),
        ("path_id,x,y\n0,1,2\n1,3,4\n0,5,6\n", 'line 4: path_id "0" comes back'),
        ('path_id,x,y,note\n0,1,2,"open\n0,3,4,\n', "unexpected end of data"),
        ("path_id,x,y\n0,1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named(tmp_path, content, cause):
    with pytest.raises(MmpError, match=r"paths\.csv: ") as caught:
        read(tmp_path, content)
    assert cause in str(caught.value)


X = np.arange(3, 37, 0.5)
ROUTE = np.column_stack([X, 10 + 3 * np.sin(X / 5)]).round(3)
YAWS = np.arctan(0.6 * np.cos(X / 5))
LOGS = {
    "plain": ("t,x,y", "{n},{x},{y}"),
    "waypoints": ("Point,X (meters),Y (meters)", "{n},{x},{y}"),
    "numbered waypoints": ("id,x,y,yaw", "{n},{x},{y},{yaw}"),
    "raceline": (
        "# made by an optimiser\n# s_m; x_m; y_m; psi_rad; vx_mps; vy_mps",
        "{n}; {x}; {y}; 0; 1; 0",
    ),
    "rostopic": (
        "%time,field.header.frame_id,field.pose.position.x,field.pose.position.y,field.twist.x,field.twist.y",
        "{t}000,map,{x},{y},1,0",
    ),
    "plotjuggler": (
        "__time,/cmd_vel/linear/x,/cmd_vel/linear/y,/odom/pose/position/x,/odom/pose/position/y",
        "{t},1,0,,\n{t},,,{x},{y}",
    ),
    "euroc": (
        "#timestamp, p_RS_R_x [m], p_RS_R_y [m], q_RS_x [], q_RS_y [], v_RS_R_x [m s^-1]",
        "{t},{x},{y},0,0,1",
    ),
    "tum": ("# ground truth\n# timestamp tx ty tz qx qy qz qw", "{t} {x} {y} 0 0 0 {qz} {qw}"),
    "tum, bare": ("", "{n}.5 {x} {y} 0.0  0 0 {qz} {qw}"),
    "kitti": ("", "{cos} -{sin} 0 {x} {sin} {cos} 0 {y} 0 0 1 0.1"),
    "kitti, of a camera": ("", "{cos} 0 {sin} {x} 0 1 0 0.1 -{sin} 0 {cos} {y}"),
    "echo of odometry": ("", "{t},500,odom,base_link,{x},{y},0.0,0.0,0.0,{qz},{qw}" + ",0.0" * 78),
    "echo of poses": ("", "{t},500,map,{x},{y},0.0,0.0,0.0,{qz},{qw}"),
    "x and y": ("", "{x},{y}"),
    "x, y and z": ("", "{x}\t{y}\t0.0"),
    "x, y, yaw and speed": ("", "{x}, {y}, {yaw}, 1.2"),
    "a date first": ("", "{t};{x};{y}"),
    "a count first": ("", "{n} {x} {y}"),
}


@pytest.mark.parametrize(("header", "row"), LOGS.values(), ids=LOGS)
def test_a_log_as_a_tool_exports_it_is_one_route(tmp_path, header, row):
    turns = [
        {"yaw": a, "cos": np.cos(a), "sin": abs(np.sin(a)), "qz": np.sin(a / 2), "qw": np.cos(a / 2)}
        for a in YAWS
    ]
    rows = [row.format(n=n, t=1750000000 + n, x=x, y=y, **turns[n]) for n, (x, y) in enumerate(ROUTE)]
    assert read(tmp_path, "\n".join([header, *rows])) == {"paths": ROUTE.tolist()}


@pytest.mark.parametrize("header", ["", "id,x,y\n", "Route;x;y\n"])
def test_ids_part_routes_under_other_headings_or_none(tmp_path, header):
    text = header + "4,1,2\n4,3,4\n2,5,6\n2,7,8\n".replace(",", ";" if ";" in header else ",")
    assert read(tmp_path, text) == {"4": [[1, 2], [3, 4]], "2": [[5, 6], [7, 8]]}


def test_a_log_is_split_where_it_jumps(tmp_path):
    text = "".join(f"{x},{y}\n" for x, y in [*ROUTE, *ROUTE])
    assert read(tmp_path, text) == {"paths 1": ROUTE.tolist(), "paths 2": ROUTE.tolist()}


@pytest.mark.parametrize("header", ["path_id,x,y", "t,x,y"])
@pytest.mark.parametrize("last", ["Total,{},{}", "TOTAL,,{}", "Average,20,10", "Gesamt,{},{}"])
def test_a_spreadsheets_total_is_no_route_and_no_point(tmp_path, header, last):
    rows = [header, *(f"1,{x},{y}" for x, y in ROUTE), last.format(*ROUTE.sum(axis=0))]
    assert list(read(tmp_path, "\n".join(rows)).values()) == [ROUTE.tolist()]


@pytest.mark.parametrize("name", ["=cmd()", "+cmd", "-2+3", "@SUM(A1)", "'=1", "a;=cmd()"])
def test_an_id_is_written_as_text_for_a_spreadsheet_and_reads_back(tmp_path, name):
    write_paths(tmp_path / "paths.csv", {name: ROUTE})
    assert list(read_paths(tmp_path / "paths.csv")) == [name]
    for separator in ",;":
        row = list(csv.reader((tmp_path / "paths.csv").read_text().splitlines(), delimiter=separator))[1]
        assert not any(cell.startswith(tuple("=+-@")) for cell in row)


def test_pairs_are_found_by_column_name_and_have_ids_of_their_own(tmp_path):
    text = "Goal X;Goal Y;Start_X;Start_Y;PATH_ID\n3;4,5;1;2;dock\n"
    assert read(tmp_path, text, read_pairs) == {"dock": [[1, 2], [3, 4.5]]}
    with pytest.raises(MmpError, match='line 3: path_id "dock" is used twice'):
        read(tmp_path, text + "0;0;1;1;dock\n", read_pairs)


names = st.text(st.characters(blacklist_categories=("C", "Z")), min_size=1, max_size=8)
coordinates = st.integers(-(10**12), 10**12).map(lambda micrometres: micrometres / 1e6)
routes = st.lists(st.lists(coordinates, min_size=2, max_size=2), min_size=1, max_size=4)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(paths=st.dictionaries(names, routes, min_size=1, max_size=4))
def test_whatever_is_written_reads_back(tmp_path_factory, paths):
    file = tmp_path_factory.getbasetemp() / "written.csv"
    paths = {f"{name} {number}": points for number, (name, points) in enumerate(paths.items())}
    write_paths(file, paths)
    assert {name: points.tolist() for name, points in read_paths(file).items()} == paths
