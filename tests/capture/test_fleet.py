"""Many machines: collecting over real transports, and finding the odd one."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import (
    COMMAND,
    EXAMPLES,
    ROOT,
    STAND_INS,
    envaudit,
    findings,
    read,
    report,
    suspects,
    write,
)
from tests.environments import (
    BASE,
    CONDA_MKL,
    IMAGES,
    PIP_TORCH,
    TORCH,
    Environment,
    Unavailable,
    python_in,
    uv,
)
from tests.marks import slow

OLDER = Environment("numpy==1.26.4 pillow==9.5.0 imageio==2.27.0")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="starts Linux servers")


def members(result):
    return [group["members"] for group in result["groups"]]


def fleet(**files):
    Path("fleet").mkdir(exist_ok=True)
    for name, path in files.items():
        shutil.copy(path, f"fleet/{name}.json")
    return "fleet"


@pytest.fixture
def odd_packages(tmp_path):
    """On PYTHONPATH, these give a node another imageio."""
    uv(
        "pip",
        "install",
        "--python",
        IMAGES.build(),
        "--no-deps",
        "--target",
        tmp_path / "odd-packages",
        "imageio==2.27.0",
    )
    return tmp_path / "odd-packages"


@pytest.mark.slow
def test_three_that_round_differently_and_one_with_another_build(captured):
    mkl = Environment(conda="pytorch=2.4.1=cpu_mkl* numpy<2")
    openblas = Environment(conda="pytorch=2.4.1=cpu_generic* libblas=*=*openblas numpy<2")
    # With AVX-512 this torch takes the other side of hardswish's kink, which is more than rounding.
    avx2 = {"ATEN_CPU_CAPABILITY": "avx2"}
    folder = fleet(
        a=captured(mkl, **avx2),
        b=captured(mkl, ATEN_CPU_CAPABILITY="default"),
        c=captured(openblas, **avx2),
        d=captured(mkl, MKL_CBWR="COMPATIBLE", OMP_NUM_THREADS="1", **avx2),
    )
    report("diff", captured(mkl), "fleet/b.json", status=0)
    result = report("diff", folder, status=1)
    assert members(result) == [["a", "b", "d"], ["c"]]
    assert (result["findings"][0]["machines"], suspects(result["findings"][0])[0]) == (
        ["c"],
        "torch",
    )
    assert envaudit("diff", folder).stdout.startswith(
        "drift: c differs from the other 3; only it has torch 2.4.1 conda build cpu_generic"
    )


@pytest.mark.slow
def test_another_build_with_the_same_results_is_flagged_and_passes(captured):
    result = report(
        "diff",
        captured(PIP_TORCH, "--deep"),
        captured(PIP_TORCH, "--deep", OMP_NUM_THREADS="1"),
        captured(CONDA_MKL, "--deep"),
        status=0,
    )
    assert len(result["groups"]) == 1 and findings(
        result, code="build", subject="torch", severity="warning"
    )


def test_with_no_majority_it_says_so(captured):
    result = report(
        "diff",
        fleet(a=captured(IMAGES), b=captured(IMAGES), c=captured(OLDER), d=captured(OLDER)),
        status=1,
    )
    assert findings(result, code="no-majority") and members(result) == [["a", "b"], ["c", "d"]]


def test_a_file_that_is_cut_or_without_results_never_agrees(captured):
    folder = fleet(a=captured(IMAGES), b=captured(IMAGES))
    Path("fleet/c.json").write_bytes(captured(IMAGES).read_text().encode("utf-16"))
    assert report("diff", folder, status=0)["verdict"] == "identical"
    write("fleet/cut.json", captured(IMAGES).read_text()[:9000])
    fleet(facts=captured(IMAGES, "--facts-only"))
    result = report("diff", folder, status=3)
    assert members(result) == [["a", "b", "c"]] and {
        finding["subject"] for finding in result["findings"]
    } == {"cut", "facts"}


def test_gpu_models_are_groups_and_an_odd_gpu_is_pointed_out(captured):
    server = captured(
        BASE,
        "--only",
        "torch.model.mlp",
        "--only",
        "torch.random.rand*",
        PYTHONPATH=STAND_INS / "cuda",
    )
    made_up = json.loads(server.read_text().replace("Stand-in GPU", "Another GPU"))
    for device in ("cuda:0", "cuda:1"):
        results = made_up["results"][device]
        results["torch.random.rand.float32"]["values"] = results["torch.random.randn.float32"][
            "values"
        ]
    folder = fleet(a=server, b=server, c=server, other=write("other.json", made_up))
    assert members(report("diff", folder, status=0)) == [["a", "b", "c"], ["other"]]
    made_up = read(server)
    layers = made_up["results"]["cuda:1"]["torch.model.mlp.float32"]["values"]
    layers["linear2"] = layers["tanh"]
    (odd,) = findings(report("diff", fleet(c=write("odd.json", made_up)), status=1), code="odd-gpu")
    assert (odd["machines"], odd["subject"]) == (["c"], "cuda:1")


def test_check_gates_a_whole_fleet(captured):
    shutil.copy(captured(IMAGES, command="lock"), "envaudit.lock")
    report("check", fleet(a=captured(IMAGES, "--deep"), b=captured(IMAGES, "--deep")), status=0)
    result = report("check", fleet(c=captured(OLDER, "--deep")), status=1)
    assert [(group["members"], group["verdict"]) for group in result["groups"]] == [
        (["a", "b"], "pass"),
        (["c"], "fail"),
    ]


@pytest.fixture
def sshd(tmp_path):
    """A server on loopback. Gives a function that adds a host, with a command of its own."""
    program = shutil.which("sshd", path=os.environ.get("ENVAUDIT_TEST_SSHD_FOLDER", "/usr/sbin"))
    if not (program and shutil.which("ssh") and shutil.which("ssh-keygen")):
        raise Unavailable("OpenSSH's server and client are not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def key(name):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / f"{name}.key"],
            check=True,
        )
        return (tmp_path / f"{name}.key.pub").read_text()

    def add_host(name, prefix="", host_port=port):
        with open(tmp_path / "authorized", "a") as authorized, open("ssh_config", "a") as config:
            authorized.write(
                f'command="{prefix} sh -c \\"exec $SSH_ORIGINAL_COMMAND\\"" {key(name)}'
            )
            config.write(
                f"Host {name}\n HostName 127.0.0.1\n Port {host_port}\n"
                f" User {getpass.getuser()}\n IdentityFile {tmp_path / name}.key\n"
            )
            config.write(
                " IdentitiesOnly yes\n BatchMode yes\n StrictHostKeyChecking no\n"
                f" UserKnownHostsFile {tmp_path / 'known'}\n"
            )

    key("host")
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host.key",
        "AuthorizedKeysFile": tmp_path / "authorized",
        "StrictModes": "no",
        "PidFile": "none",
    }
    with subprocess.Popen(
        [
            program,
            "-D",
            "-e",
            "-f",
            os.devnull,
            *(f"-o{name}={value}" for name, value in options.items()),
        ],
        stderr=subprocess.PIPE,
    ) as server:
        first_words = server.stderr.readline()
        if b"listening" not in first_words:
            server.terminate()
            raise Unavailable(f"sshd does not start: {first_words}")
        yield add_host
        server.terminate()


@pytest.mark.slow
@on_linux
def test_collecting_over_ssh(sshd, odd_packages, tmp_path):
    write("dies/yaml.py", "import os, signal\nos.kill(os.getppid(), signal.SIGKILL)")
    write(
        "hangs/yaml.py",
        "import os, signal, time\nparent = os.getppid()\nos.kill(parent, signal.SIGSTOP)\n"
        "time.sleep(25)\nos.kill(parent, signal.SIGKILL)",
    )
    for name in ("a", "b", "c"):
        sshd(name)
    sshd("odd", f"env PYTHONPATH={odd_packages}")
    for name in ("dies", "hangs"):
        sshd(name, f"env PYTHONPATH={tmp_path / name}")
    sshd("gone", host_port=1)
    fleet(gone=write("stale.json", envaudit("snapshot", "--python", IMAGES.build()).stdout))
    write(
        "hosts.txt", "# the cluster\r\na slots=8\r\nb\r\n\r\nc\r\nodd\r\ndies\r\nhangs\r\ngone\r\n"
    )
    done = envaudit(
        "collect",
        "fleet",
        "--via",
        "ssh -F ssh_config",
        "--hosts-file",
        "hosts.txt",
        "--python",
        python_in(IMAGES.build()),
        "--timeout",
        "8",
        "--jobs",
        "3",
        status=3,
    )
    assert "measured 4 of 7" in done.stderr and Path("fleet/gone.earlier").exists()
    result = report("diff", "fleet", status=1)
    assert members(result) == [["a", "b", "c"], ["odd"]] and suspects(result["findings"][0]) == [
        "imageio"
    ]
    assert {finding["subject"] for finding in findings(result, code="not-measured")} == {
        "dies",
        "hangs",
        "gone",
    }


@pytest.mark.slow
@on_linux
def test_a_machine_without_sshd_skips_that_test(tmp_path):
    variables = os.environ | {
        "ENVAUDIT_TEST_SSHD_FOLDER": str(tmp_path),
        "ENVAUDIT_TEST_EVERYTHING": "",
    }
    command = [sys.executable, "-m", "pytest", f"{__file__}::test_collecting_over_ssh"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0 and "1 skipped" in done.stdout, done.stdout


def test_a_host_never_becomes_an_option():
    assert "not a host" in envaudit("collect", "fleet", "--hosts=-oProxyCommand=x", status=2).stderr


@pytest.mark.slow
@on_linux
def test_collecting_from_a_ray_cluster(odd_packages, tmp_path):
    isolated = [
        "unshare",
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    if (
        not shutil.which("unshare")
        or subprocess.run([*isolated, "true"], capture_output=True).returncode
    ):
        raise Unavailable("the cluster needs a network namespace of its own")
    python = python_in(Environment(f"{IMAGES.pip} ray==2.55.1 {BESIDE_ENVAUDIT}").build())
    done = subprocess.run(
        [*isolated, python, ROOT / "tests" / "ray_cluster.py", odd_packages],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert "measured 3 of 4" in done.stderr, done.stderr[-3000:]
    result = report("diff", "fleet", status=1)
    assert list(map(len, members(result))) == [2, 1] and suspects(result["findings"][0]) == [
        "imageio"
    ]
    assert len(findings(result, code="not-measured")) == 1
    assert {
        read(path).get("settings", {}).get("CUDA_VISIBLE_DEVICES")
        for path in Path("fleet").iterdir()
    } == {None}


ANY_ORDER = """
import os, sys, torch, torch.distributed as distributed, envaudit
def check(): envaudit.check(distributed=True, python=os.environ["TARGET"]).enforce()
if "before" in sys.argv: check()
rank = int(os.environ.get("RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
distributed.init_process_group("gloo", rank=rank, world_size=2)
if "after" in sys.argv: check()
total = torch.ones(1)
distributed.all_reduce(total)
print("training", total.item())
distributed.destroy_process_group()
"""
BESIDE_ENVAUDIT = "msgspec packaging psutil pyyaml rich"
JOB = """
import os, time, torch.distributed, envaudit
torch.distributed.init_process_group("gloo")
torch.distributed.barrier()
if os.environ.get("DIES"):
    time.sleep(1)
    os._exit(9)
target, timeout = os.environ["TARGET"], float(os.environ["TIMEOUT"])
envaudit.check(distributed=True, python=target, timeout=timeout).enforce()
torch.distributed.barrier()
print("training")
"""


def torchrun(command, *nodes, per_node=1):
    """A real torchrun for each node, all on this machine."""
    python = python_in(Environment(f"{TORCH} {BESIDE_ENVAUDIT}").build())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    common = os.environ | {
        "PYTHONPATH": str(ROOT),
        "GLOO_SOCKET_IFNAME": "lo",
        "TARGET": str(IMAGES.build()),
        "TIMEOUT": "60",
    }
    launcher = [
        python,
        "-m",
        "torch.distributed.run",
        f"--nnodes={len(nodes)}",
        f"--nproc-per-node={per_node}",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    running = [
        subprocess.Popen(
            [*launcher, f"--node-rank={rank}", *command],
            env=common | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for rank, variables in enumerate(nodes)
    ]
    return [(process.communicate(timeout=300)[0], process.returncode) for process in running]


@pytest.mark.slow
@on_linux
def test_a_distributed_job_starts_only_if_its_nodes_agree():
    write("job.py", JOB)
    assert all(
        "training" in output and not status
        for output, status in torchrun(["job.py"], {}, {}, per_node=2)
    )
    for output, status in torchrun(["job.py"], {}, {"TARGET": str(OLDER.build())}, {}):
        assert status and "training" not in output and "node1 (rank 1): imageio.imread" in output


def by_hand(words, *ranks):
    """Start a process for each rank's variables, and return each one's output."""
    python = python_in(Environment(f"{TORCH} {BESIDE_ENVAUDIT}").build())
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    common = {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": "lo", "TARGET": str(IMAGES.build())}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    running = [
        subprocess.Popen([python, *words], env=os.environ | meeting | common | own, **streams)
        for own in ranks
    ]
    return [process.communicate(timeout=120)[0] for process in running]


@on_linux
@pytest.mark.parametrize(
    "when", [["after"], slow(["before"]), slow(["before", "after"])], ids=" and ".join
)
def test_a_job_goes_on_training_whenever_it_checks(when):
    words = [write("job.py", ANY_ORDER), *when]
    outputs = by_hand(words, *({"RANK": rank, "WORLD_SIZE": "2"} for rank in "01"))
    assert all("training 2.0" in output for output in outputs), outputs
    if when != ["after"]:  # which the test above runs
        ((output, status),) = torchrun(words, {}, per_node=2)
        assert output.count("2.0") >= 2 and not status, output


@pytest.mark.slow
@on_linux
@pytest.mark.parametrize(
    ("binding", "is_measured"), [({}, False), ({"SLURM_GPUS_PER_TASK": "1"}, True)]
)
def test_under_mpirun_a_second_rank_measures_only_if_it_has_a_gpu_of_its_own(binding, is_measured):
    ranks = [
        {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_LOCAL_RANK": rank, **binding}
        | {"OMPI_COMM_WORLD_SIZE": "2", "SLURM_LOCALID": "0"}
        for rank in "01"
    ]
    ranks[1]["TARGET"] = str(OLDER.build())
    for output in by_hand([write("job.py", ANY_ORDER), "before"], *ranks):
        assert ("task1 (rank 1): imageio" if is_measured else "training 2.0") in output


@pytest.mark.slow
@on_linux
def test_a_node_that_is_slow_but_alive_is_waited_for():
    script = """
import os, time
from envaudit import Fingerprint, Report
from envaudit.gate.distributed import agreed_report
def measure():
    time.sleep(14 * int(os.environ["RANK"]))
    return Fingerprint(2, "facts")
def judge(nodes):
    return Report("pass", (), tuple(node.failure or "heard" for node in nodes.values()), {})
print(agreed_report(measure, judge, patience=10).sides)
"""
    outputs = by_hand(["-c", script], *({"RANK": rank, "WORLD_SIZE": "2"} for rank in "01"))
    assert all("('heard', 'heard')" in output for output in outputs), outputs


@pytest.mark.slow
@on_linux
def test_a_distributed_job_names_a_node_that_died(captured):
    write("job.py", JOB)
    shutil.copy(captured(IMAGES, command="lock"), "envaudit.lock")
    (output, status), _ = torchrun(["job.py"], {"TIMEOUT": "4"}, {"DIES": "1"})
    assert status and "rank 1: rank 1: not measured" in output


@pytest.mark.slow
@on_linux
def test_under_torchrun_each_node_writes_its_own_file(odd_packages):
    command = [
        "--no-python",
        COMMAND,
        "collect",
        "fleet",
        "--this-node",
        "--python",
        IMAGES.build(),
    ]
    torchrun(command, {}, {}, {"PYTHONPATH": str(odd_packages)}, per_node=2)
    (_, (odd,)) = members(report("diff", "fleet", status=1))
    assert odd.endswith("-node2")


@pytest.mark.parametrize(
    "saved",
    [
        "a\r\nb\r\n".encode("utf-16"),
        "a\n\n  b  # spare\n".encode("utf-8-sig"),
        b"# My hosts\n```text\na\nb\n```\n",
    ],
)
def test_a_file_of_hosts_is_read_however_it_was_saved(saved):
    Path("hosts.txt").write_bytes(saved)
    options = ["--via", "env HOST={host}", "--python", sys.executable, "--facts-only"]
    envaudit("collect", "fleet", "--hosts-file", "hosts.txt", *options, status=0)
    assert sorted(path.name for path in Path("fleet").iterdir()) == ["a.json", "b.json"]


def test_a_title_in_a_file_of_hosts_is_refused():
    write("hosts.txt", "My hosts\na\n")
    assert (
        "'My hosts' is not a host"
        in envaudit("collect", "fleet", "--hosts-file", "hosts.txt", status=2).stderr
    )


def test_machines_may_come_through_pipes():
    old, new = sorted(EXAMPLES.glob("imageio*"))
    line = f"{COMMAND} diff <(cat {old}) <(cat {new}) <(cat {new})"
    assert (
        "only it has imageio 2.19.5"
        in subprocess.run(["bash", "-c", line], capture_output=True, text=True).stdout
    )
