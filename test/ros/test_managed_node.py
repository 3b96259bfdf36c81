"""What both nodes share: launch overrides, the bond, and faults that last."""

import json

from bond.msg import Status
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from mmp_planner_ros.msg import FeatureGrid
from robot import WORLD, says

from mmp_planner_ros.demo.session import QUEUED, values
from mmp_planner_ros.nodes.managed import FAULT_SHOWN, LATCHED


def test_overrides_win_over_every_parameter_file(session, tmp_path):
    overrides = {"store": str(tmp_path / "site #2: yes"), "teach": True}
    session.start("trainer", "--overrides", json.dumps(overrides), teach=False)
    facts = values(session.status("trainer", values))
    assert (facts["store"], facts["teaching"]) == (overrides["store"], "True")
    assert not (tmp_path / "store").exists()


def test_a_managed_node_holds_a_bond_while_it_is_active(session):
    def change(label):
        assert session.call("costmap/change_state", ChangeState, transition=Transition(label=label)).success

    beats = session.listen(Status, "bond", QUEUED, keep=1000)
    session.start("costmap", autostart=False)
    change("configure")
    assert not beats
    for label, active in [("activate", True), ("deactivate", False)] * 2:
        change(label)
        session.wait(lambda active=active: beats and beats[-1].active == active, f"the bond to {label}")
    assert {beat.id for beat in beats} == {"costmap"}
    assert len({beat.instance_id for beat in beats}) == 2


def test_a_refused_grid_stays_in_the_diagnostics_until_another_replaces_it(session):
    node = session.start("trainer")
    huge = FeatureGrid(layers=["mud"], data=[1.0])
    huge.info.width, huge.info.height, huge.info.resolution = 10**6, 10**6, 0.05
    session.publish("features", huge, LATCHED)
    refusal = says(session, "trainer", "features: ").message
    for _ in range(int(FAULT_SHOWN) + 2):  # one a second
        assert "features: " in session.status("trainer").message
    assert node.output.count(refusal.split("; ")[0]) == 1
    session.show(WORLD.grid)
    session.status("trainer", lambda status: "features: " not in status.message)
