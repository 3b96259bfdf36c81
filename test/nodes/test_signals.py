import signal
import subprocess
import sys
import time

PROGRAM = """
import time
from mmp_planner_ros.nodes.signals import catch_signals

class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

caught, slow = catch_signals(), SlowToGo()
print(flush=True)
while not caught:
    time.sleep(0.01)
"""


def test_signals_that_keep_coming_while_a_node_exits_do_not_kill_it():
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.005)
    assert process.returncode == 0
