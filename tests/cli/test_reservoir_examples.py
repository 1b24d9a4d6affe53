import random
import subprocess
import time

STEPS = 30_000


def run(*arguments):
    return subprocess.run(
        [*map(str, arguments)], capture_output=True, text=True, check=True
    ).stdout.splitlines()


def newest(folder):
    return max(folder.glob("*.safetensors"), default=None)


def test_the_control_loop_survives_being_killed(build, tmp_path):
    loop = build / "example_control_loop"
    unbroken = run(loop, tmp_path / "unbroken", STEPS)
    assert float(unbroken[-1].split()[-1]) < 0.005

    folder = tmp_path / "killed"
    moments = random.Random(1)
    for _ in range(5):
        before = newest(folder)
        with subprocess.Popen([loop, folder, str(STEPS - 1)], stdout=subprocess.DEVNULL) as process:
            while newest(folder) == before and process.poll() is None:
                time.sleep(0.001)
            time.sleep(moments.uniform(0, 0.005))
            process.kill()
    resumed = run(loop, folder, STEPS)
    assert resumed[0] != "starting at step 0"
    assert resumed[-1] == unbroken[-1]
    assert newest(folder).read_bytes() == newest(tmp_path / "unbroken").read_bytes()


def test_the_reward_example_learns_to_park_the_cart(build, tmp_path):
    lines = run(build / "example_reward_learning", tmp_path / "cart.rclib")
    untrained, trained = (float(line.split()[-1]) for line in lines)
    assert untrained == 0.625
    assert trained < untrained / 4


def test_the_training_example_forecasts_its_sine(build, tmp_path):
    assert run(build / "example_train_esn", tmp_path / "sine.rclib") == ["ten steps on: 0.361, truly 0.361"]
