import json
import os
import shutil

import numpy
import pytest
from conftest import DATA, command, command_json, in_new_process

import fabtopo

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize(
    ("target", "gpu"), [("cuda:1", "14:00.0"), (["cuda:0", "93:00.0"], "13:00.0,93:00.0")]
)
def test_env_is_the_commands(mixed, sample, target, gpu):
    words = ["-i", sample("mixed"), "export", "env", "--gpu", gpu]
    before = dict(os.environ)
    assert mixed.env(target) == command_json(*words)["variables"]
    assert mixed.env(target, per_rank=True) == command_json(*words, "--per-rank")["variables"]
    assert mixed.env(target) != mixed.env(target, per_rank=True)
    assert mixed.export("env", target) == command(*words)
    assert os.environ == before


def test_env_of_host_memory(mixed):
    assert mixed.env(mixed.numa_node(1))["UCX_NET_DEVICES"] == "mlx5_2:1"
    assert fabtopo.open(include="lo").env(numpy.ones(9))["UCX_NET_DEVICES"] == "lo"


def test_what_the_command_would_warn_of_is_a_warning():
    with pytest.warns(RuntimeWarning, match="no NIC is usable"):
        assert fabtopo.open(DATA / "linked.hwloc2.xml").env("90:00.0") == {}


def test_exports_are_the_commands(mixed, sample):
    for name in ("nccl", "mooncake"):
        assert mixed.export(name) == command("-i", sample("mixed"), "export", name)
    with pytest.raises(fabtopo.Error, match="choose from"):
        mixed.export("mpi")


def test_findings_are_the_commands(mixed, sample):
    findings = mixed.doctor()
    expected = command_json("-i", sample("mixed"), "doctor", check=False)["findings"]
    assert [vars(finding) for finding in findings] == expected
    assert set(vars(findings[0])) == set(fabtopo.Finding.__annotations__)
    [check] = {one.check for one in findings if one.device == "mlx5_3" and "down" in one.what}
    assert check not in {finding.check for finding in mixed.doctor(skip=[check])}


def test_a_machine_is_held_against_a_good_one(mixed, h100):
    assert len(mixed.doctor(expect=h100)) > len(mixed.doctor(expect=mixed))


def test_a_capture_opens_as_the_same_machine(tmp_path):
    live, file = fabtopo.open(include="lo"), tmp_path / "machine.json"
    file.write_text(live.capture(keep_identifiers=True, timeout=60))
    assert fabtopo.open(file, include="lo").nics == live.nics


INTERFACE_COMES_UP = """
    import ctypes, json, subprocess
    if ctypes.CDLL(None).unshare(0x40000000) != 0:  # CLONE_NEWNET
        sys.exit(print("null"))
    kept = fabtopo.open(cache="off")
    subprocess.run(["sh", "-ec", '''
        ip link add late type veth peer name far; ip address add 198.18.0.1/24 dev late
        ip link set late up; ip link set far up
        until ip link show late | grep -q "state UP"; do sleep 0.05; done
    '''], check=True, timeout=60)
    with open(sys.argv[1], "w") as file:
        file.write(kept.capture(keep_identifiers=True, timeout=60))
    topologies = kept, fabtopo.open(sys.argv[1])
    print(json.dumps([any(nic.name == "late" for nic in each.nics) for each in topologies]))
"""


@pytest.mark.skipif(not shutil.which("ip"), reason="iproute2 is not installed")
def test_a_kept_topology_captures_the_machine_as_it_is_now(tmp_path):
    has_it = json.loads(in_new_process(INTERFACE_COMES_UP, tmp_path / "now.json"))
    if has_it is None:
        pytest.skip("it needs a network namespace")
    assert has_it == [False, True]


BIND = """
    import json, os, threading
    stop = threading.Event()
    other = threading.Thread(target=stop.wait, daemon=True)
    other.start()
    binding = fabtopo.open(sys.argv[1], exclude="mlx5_1").bind("9a:00.0")
    assert all(os.environ[name] == value for name, value in binding.variables)
    cpus = [sorted(os.sched_getaffinity(thread)) for thread in (0, other.native_id)]
    print(json.dumps([binding.cpus, cpus, dict(binding.variables)]))
"""


def test_bind_does_what_run_does():
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("the recording has the CPUs 0 and 1")
    os.environ.update(UCX_NET_DEVICES="mine", NVSHMEM_HCA_PE_MAPPING="mine")
    file = DATA / "server.hwloc2.xml"
    run = command_json("-i", file, "--exclude", "mlx5_1", "run", "-n", "--gpu", "0000:9a:00.0")
    assert "NCCL_IB_HCA" in run["variables"]
    assert json.loads(in_new_process(BIND, file)) == [run["cpus"], [[1], [1]], run["variables"]]


def test_bind_can_give_a_rank_cpus_of_its_own():
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("the recording has the CPUs 0 and 1")
    os.environ.update(CUDA_VISIBLE_DEVICES="", ROCR_VISIBLE_DEVICES="")
    os.environ.update(LOCAL_RANK="1", LOCAL_WORLD_SIZE="2")
    code = """
        import os
        print(fabtopo.open(sys.argv[1]).bind(own_cpus=True).cpus, *os.sched_getaffinity(0))
    """
    assert in_new_process(code, DATA / "server.hwloc2.xml").split() == ["1", "1"]


def test_bind_refuses_host_memory_and_a_choice_left_open(h100):
    before = dict(os.environ)
    with pytest.raises(fabtopo.Error, match="not host memory"):
        h100.bind("cpu")
    with pytest.raises(fabtopo.Error, match="8 accelerators are visible"):
        h100.bind()
    assert os.environ == before


def test_a_nic_that_is_no_rail_gets_into_no_variable(mixed):
    host = mixed.lookup("cpu")
    with pytest.raises(fabtopo.Error, match="mlx5_3 is no rail: its port is down"):
        mixed.env(fabtopo.Memory(**{**vars(host), "rails": (mixed.nic("mlx5_3"),)}))
