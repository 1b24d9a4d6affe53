"""A file of torch.save that is over 4 GiB, and so has 64-bit sizes and offsets, in 256 MiB of memory."""

import resource
import shutil

import modelkeep
import pytest

torch = pytest.importorskip("torch")


@pytest.mark.slow
def test_a_checkpoint_over_4_gib_is_converted_and_compared(command, tmp_path):
    def capped(*arguments):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

        return command(*arguments, "--threads", 2, cwd=tmp_path, preexec_fn=cap).stdout

    places = [0, 2**31, 2**32, 2**32 + 4]
    giant = torch.zeros(2**32 + 5, dtype=torch.uint8)
    giant[places] = torch.tensor([1, 2, 3, 4], dtype=torch.uint8)
    try:
        torch.save({"giant": giant, "after": torch.tensor([4.0, 5.0])}, tmp_path / "huge.pt")
        del giant
        assert "checksums verified" in capped("verify", "huge.pt")
        capped("convert", "huge.pt", "huge.safetensors")
        assert capped("diff", "huge.pt", "huge.safetensors") == "no differences\n"
        assert modelkeep.load_tensor(tmp_path / "huge.pt", "after").tolist() == [4, 5]
        copy = modelkeep.load_tensor(tmp_path / "huge.safetensors", "giant", map=True)
        assert copy[places].tolist() == [1, 2, 3, 4]
    finally:
        shutil.rmtree(tmp_path)
