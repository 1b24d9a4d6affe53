"""Trains a small language model, and goes on from its latest checkpoint however it was stopped.

    python examples/train_pytorch.py FOLDER

Kill it at any moment and run it again: it ends with the very same bits as a run that was never stopped. That
takes everything that training depends on: the model, the optimiser, the scheduler and the random generator.
"""

import sys

import modelkeep
import torch
from torch import nn

TEXT = torch.tensor(list(b"a checkpoint keeps what a run has learned, so that a crash costs minutes. " * 4))
CONTEXT = 8
STEPS = 400


class NextByte(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(128, 16)
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(CONTEXT * 16, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1)
        )
        self.head = nn.Linear(16, 128, bias=False)
        self.head.weight = self.embedding.weight  # Tied, and so stored once.

    def forward(self, context: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(self.embedding(context)))


def loss_on_a_random_batch(model: NextByte) -> torch.Tensor:
    windows = TEXT.unfold(0, CONTEXT + 1, 1)
    batch = windows[torch.randint(len(windows), (32,))]
    return nn.functional.cross_entropy(model(batch[:, :-1]), batch[:, -1])


def train(folder: str) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = NextByte()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, milestones=[200, 300])

    with modelkeep.Checkpoints(folder) as checkpoints:
        done = 0
        if last := checkpoints.resume():
            model.load_state_dict(last.state["model"])
            optimizer.load_state_dict(last.state["optimizer"])
            scheduler.load_state_dict(last.state["scheduler"])
            torch.set_rng_state(last.state["random"])
            done = last.step
        print(f"starting after step {done}", flush=True)

        for step in range(done + 1, STEPS + 1):
            loss = loss_on_a_random_batch(model)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            scheduler.step()
            if step % 20 == 0:
                state = {
                    "model": model.state_dict(),
                    "optimizer": optimizer.state_dict(),
                    "scheduler": scheduler.state_dict(),
                    "random": torch.get_rng_state(),
                }
                checkpoints.save_async(state, step, metric=loss.item())
                print(f"step {step}: loss {loss.item():.4f}", flush=True)


if __name__ == "__main__":
    train(sys.argv[1])
