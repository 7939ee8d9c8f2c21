import errno
import os
import pickle

import pytest
from conftest import DATA, command, command_json, names

import fabtopo


@pytest.mark.parametrize("name", ["h100-efa", "mi300x-roce", "mi250x-slingshot", "mixed"])
def test_the_map_is_the_commands(sample, name):
    topology = fabtopo.open(input=sample(name))
    expected = command_json("-i", sample(name), "map")["accelerators"]
    assert len(topology.accelerators) == len(expected) > 0
    for accelerator, entry in zip(topology.accelerators, expected):
        assert (accelerator.pci, accelerator.vendor) == (entry["pci"], entry["vendor"])
        assert [nic.name for nic in accelerator.rails] == [nic["name"] for nic in entry["rails"]]
        assert topology.rails(accelerator.pci) == topology.rails(accelerator) == accelerator.rails
        split = topology.split(accelerator)
        assert [nic.id for nic in split.nics] == [part["id"] for part in entry["split"]]
        assert split.weights == pytest.approx([part["weight"] for part in entry["split"]], abs=1e-3)


def test_this_machine_has_loopback_as_a_rail_if_asked():
    topology = fabtopo.open(include="lo")
    assert names(topology.rails()) == ["lo"]
    assert topology.provider == "tcp"
    assert topology.is_current()


def test_hwloc_xml_is_read_by_the_helper_in_the_package():
    topology = fabtopo.open(DATA / "server.hwloc2.xml")
    assert topology.warnings == ()
    assert [(node.id, names(node.rails)) for node in topology.numa_nodes] == [
        (0, ["mlx5_0"]),
        (2, ["mlx4_0:1", "mlx4_0:2"]),
    ]
    assert topology.accelerators[1].partitions == 2
    assert topology.rails(topology.numa_node(2)) == topology.numa_nodes[1].rails


def test_reasons(mixed):
    down = mixed.nic("mlx5_3")
    assert (down.status, down.reason) == ("down", "its port is down")
    assert (down.role, down.evidence) == ("rail", "guess")
    assert "down" in mixed.explain("0000:93:00.0", down)
    assert "mlx5_0" in mixed.explain("13:00.0")
    assert [mixed.path("13:00.0", nic) for nic in ("mlx5_0", "mlx5_2")] == ["PIX", "SYS"]
    assert mixed.path(mixed.numa_node(0), "mlx5_0") == "NODE"
    assert mixed.path("cpu", "mlx5_0") == "unknown"


def test_routes():
    topology = fabtopo.open(DATA / "linked.hwloc2.xml")
    route = topology.route(*topology.accelerators)
    assert (route.reach, route.link, route.hops, route.via) == ("switch", "nvlink", 2, None)
    assert route.bandwidth_bps == 200e9
    assert topology.provider is None
    assert topology.accelerators[0].rails == ()


def test_the_closest_scope(mixed):
    assert names(mixed.rails("13:00.0", "closest")) == ["mlx5_0", "mlx5_1"]
    with pytest.raises(ValueError, match="nearest"):
        mixed.rails("13:00.0", "nearest")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["mlx5_0"]),
        ({"exclude": ["mlx5_0", "mlx5_1"]}, ["mlx5_2"]),
        ({"include": "mlx5_[12]"}, ["mlx5_1"]),
        ({"pin": "0000:13:00.0=mlx5_1+mlx5_2"}, ["mlx5_1", "mlx5_2"]),
        ({"scope": "closest"}, ["mlx5_0", "mlx5_1"]),
    ],
)
def test_options(sample, options, expected):
    assert names(fabtopo.open(sample("mixed"), **options).rails("13:00.0")) == expected


def test_a_survey_decides_roles(sample, tmp_path):
    survey = tmp_path / "survey.jsonl"
    nic = fabtopo.open(sample("mixed")).nic("mlx5_0")
    survey.write_text(
        f'{{"format":1,"kind":"survey","time":0,"provider":"verbs","network":"{nic.network}"}}\n'
        f'{{"host":"a","nics":[{{"pci":"{nic.pci}","reached":"other_network"}}]}}\n'
    )
    surveyed = fabtopo.open(sample("mixed"), survey=survey, wiring="routed", host="a").nic("mlx5_0")
    assert (surveyed.role, surveyed.evidence) == ("side", "survey")


def test_an_empty_option_overrules_its_variable(sample):
    os.environ.update(FABTOPO_INPUT=str(sample("mixed")), FABTOPO_EXCLUDE="mlx5_0")
    assert fabtopo.open().nic("mlx5_0").status == "filtered"
    assert fabtopo.open(exclude=[]).nic("mlx5_0").status == "usable"


def test_records_are_read_only_values_that_print_well(mixed, sample):
    gpu = mixed.accelerators[0]
    assert repr(gpu) == (
        "Accelerator(pci='0000:13:00.0', vendor='nvidia', model='H100', numa=0, rails=[mlx5_0])"
    )
    assert repr(mixed) == "<fabtopo.Topology: accelerators 5, usable NICs 3 of 4, provider verbs>"
    with pytest.raises(AttributeError, match="read-only"):
        gpu.numa = 1
    with pytest.raises(AttributeError, match="read-only"):
        del gpu.numa
    copies = {gpu, pickle.loads(pickle.dumps(gpu)), fabtopo.open(sample("mixed")).accelerators[0]}
    assert copies == {gpu} != {mixed.accelerators[1]}


def test_each_record_has_the_members_that_its_type_declares(mixed):
    gpu, offer = mixed.accelerators[0], mixed.offer("cpu")
    records = [gpu, gpu.rails[0], mixed.numa_nodes[0], mixed.lookup(gpu), mixed.split(gpu)]
    for record in [*records, mixed.route(gpu, gpu), fabtopo.pair(offer, offer)[0]]:
        assert set(vars(record)) == set(type(record).__annotations__)
        assert repr(record).startswith(type(record).__name__ + "(")


def test_records_outlive_their_topology(sample):
    with fabtopo.open(sample("mixed")) as topology:
        rails = topology.rails("13:00.0")
    assert names(rails) == ["mlx5_0"]
    with pytest.raises(ValueError, match="closed"):
        topology.rails("13:00.0")


def test_an_error_has_the_librarys_message_and_code(tmp_path, mixed, h100):
    with pytest.raises(fabtopo.Error, match=r"absent\.xml") as caught:
        fabtopo.open(tmp_path / "absent.xml")
    assert caught.value.errno == errno.ENOENT
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.errno) == (str(caught.value), errno.ENOENT)

    for target, text in [("ff:00.0", "ff:00.0"), ("cuda:2", "no device 2"), ("mps:0", "no PCI")]:
        with pytest.raises(fabtopo.Error, match=text) as caught:
            mixed.rails(target)
        assert caught.value.errno == errno.ENODEV
    with pytest.raises(fabtopo.Error, match="another machine"):
        mixed.explain("13:00.0", h100.nics[20])


def test_bad_arguments_are_refused(mixed):
    with pytest.raises(TypeError, match='write "cuda:1"'):
        mixed.rails(1)
    with pytest.raises(TypeError, match="not list"):
        mixed.rails([1.0])
    with pytest.raises(TypeError, match="not int"):
        fabtopo.open(provider=1)
    with pytest.raises(ValueError, match="null byte"):
        mixed.rails("13:00.0\0")


def test_a_file_name_need_not_be_utf8(sample, tmp_path):
    file = tmp_path / os.fsdecode(b"caf\xe9.json")
    file.write_bytes(sample("mixed").read_bytes())
    assert len(fabtopo.open(file).accelerators) == 5


def test_the_version_is_the_commands():
    assert fabtopo.__version__ in command("--version").split()


def test_two_ends_get_the_same_pairs(h100):
    first, second = h100.accelerators[:2]
    ours, theirs = h100.offer(first), h100.offer(second, nics=second.rails[:2])
    pairs = fabtopo.pair(ours, theirs)
    assert {pair.local for pair in pairs} == {nic.id for nic in first.rails}
    assert {pair.remote for pair in pairs} == {nic.id for nic in second.rails[:2]}
    assert sum(pair.weight for pair in pairs) == pytest.approx(1)
    assert [(pair.remote, pair.local, pair.weight) for pair in fabtopo.pair(theirs, ours)] == [
        (pair.local, pair.remote, pair.weight) for pair in pairs
    ]
    assert all(pair.local == pair.remote for pair in fabtopo.pair(ours, theirs, isolated=True))
    with pytest.raises(fabtopo.Error, match="offer"):
        fabtopo.pair(ours, theirs[:20])
    assert fabtopo.why_no_pairs(ours, theirs) is None
    assert fabtopo.pair(ours, h100.offer(second, nics=[])), "the peer's backups stand in"
    empty = '{"format":1,"kind":"offer","rails":[]}'
    assert "the peer has no NIC" in fabtopo.why_no_pairs(ours, empty)


def test_weights_and_backups(h100):
    gpu = h100.accelerators[0]
    assert h100.weights(gpu) == pytest.approx(dict.fromkeys(gpu.rails, 0.25))
    assert h100.weights(gpu, gpu.rails[2:]) == pytest.approx(dict.fromkeys(gpu.rails[2:], 0.5))
    assert set(h100.backups(gpu)) == set(h100.rails("cpu")) - set(gpu.rails)
