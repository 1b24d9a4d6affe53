import subprocess


def test_the_example_loads_and_saves_weights(build, command, fixtures, tmp_path):
    subprocess.run([build / "example_load_weights", fixtures], cwd=tmp_path, check=True)
    assert (tmp_path / "copy.grx").read_bytes() == (fixtures / "grx/1/xor_mlp.grx").read_bytes()
    command("convert", tmp_path / "lstm.safetensors", tmp_path / "back.bin")
    assert (tmp_path / "back.bin").read_bytes() == (fixtures / "rustyml_network/1/lstm.bin").read_bytes()


def test_convert_moves_a_network_to_another_release(command, fixtures, tmp_path):
    command("convert", fixtures / "rustyml_network/3/graph.bin", tmp_path / "net.bin", "--to", "rustyml:0.17")
    assert (tmp_path / "net.bin").read_bytes() == (fixtures / "rustyml_network/4/graph.bin").read_bytes()


def test_a_refused_conversion_keeps_the_file_it_would_replace(command, fixtures, tmp_path):
    original = (fixtures / "rustyml_network/4/sublayers.bin").read_bytes()
    path = tmp_path / "net.bin"
    path.write_bytes(original)
    assert "cannot store sublayers" in command("convert", path, path, "--to", "rustyml:0.16", status=1).stderr
    assert path.read_bytes() == original
