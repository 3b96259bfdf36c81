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
        ("", "there is no header row; expected path_id,x,y"),
        ("0,1,2\n0,3,4\n", "there is no header row"),
        ("id,x,y\n0,1,2\n", "the header has no column path_id"),
        ("path_id,x (ft),y (ft)\n0,1,2\n", "the header has no column x, y"),
        ("path_id,x,y,X\n0,1,2,3\n", "two columns named x"),
        ("path_id,x,y\n", "no rows under the header"),
        ("path_id,x,y\n0,1,5,2,5\n", "line 2: the header has 3 columns, and this row 5; decimal commas need"),
        ("title\npath_id,x,y\n0,1,2\n0,3", "line 4: the header has 3 columns, and this row 2"),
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
    write_paths(file, paths)
    assert {name: points.tolist() for name, points in read_paths(file).items()} == paths
