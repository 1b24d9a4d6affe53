"""Seeded random graph architectures that RustyML can build."""

import random
from typing import Any

import numpy as np

Layer = dict[str, Any]
Shape = tuple[int, ...]

ACTIVATIONS = ["Linear", "ReLU", "Tanh", "Sigmoid", "Softmax"]
ELEMENTWISE = ["Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"]


class RandomGraph:
    """Grows a graph node by node. Extents come from a few values, so that many pairs of nodes can merge."""

    def __init__(self, seed: int) -> None:
        self.choose = random.Random(seed)
        self.widths = [1, *self.choose.choices(range(2, 20), k=2)]
        self.lengths = [1, self.choose.randint(2, 5), self.choose.randint(2, 5)]
        self.layers: list[Layer] = []
        self.nodes: list[dict[str, Any]] = []
        self.shapes: list[Shape] = []
        self.add_input()
        moves = [self.add_input, self.add_layer, self.reuse_layer, self.merge, self.concatenate]
        for move in self.choose.choices(moves, [1, 7, 3, 5, 2], k=self.choose.randint(4, 20)):
            move()
        self.add_layer()

    def add_input(self) -> None:
        lengths = self.choose.choices(self.lengths, k=self.choose.randint(0, 2))
        self.shapes.append((*lengths, self.choose.choice(self.widths)))
        self.nodes.append({"input_shape": list(self.shapes[-1])})

    def apply(self, layer: Layer | int, inputs: list[int], shape: Shape) -> None:
        if not isinstance(layer, int):
            self.layers.append(layer)
            layer = len(self.layers) - 1
        self.nodes.append({"layer": layer, "inputs": inputs})
        self.shapes.append(shape)

    def any_node(self) -> int:
        return self.choose.choice([len(self.nodes) - 1, self.choose.randrange(len(self.nodes))])

    def add_layer(self) -> None:
        node = self.any_node()
        shape = self.shapes[node]
        *lengths, channels = shape
        width, rank = self.choose.choice(self.widths), len(lengths)
        activation = {"activation": self.choose.choice(ACTIVATIONS)}
        options: list[tuple[Layer, Shape]] = [
            ({"type": "Dense", "units": width} | activation, (*lengths, width)),
            ({"type": self.choose.choice(["ReLU", "Tanh", "Softmax", "SiLU"])}, shape),
            ({"type": "BatchNormalization", "epsilon": 0.01, "momentum": 0.9}, shape),
            ({"type": "LayerNormalization", "epsilon": 0.1}, shape),
            ({"type": "Dropout", "rate": 0.5}, shape),
        ]
        if rank == 0:
            length = self.choose.choice(self.lengths)
            options.append(({"type": "RepeatVector", "n": length}, (length, channels)))
        else:
            window = (
                {"kernel_size": 3, "stride": 1} if rank == 1 else {"kernel_size": [3, 2], "strides": [1, 1]}
            )
            convolution = {"type": f"Conv{rank}D", "filters": width, "padding": "Same"}
            options.append((convolution | window | activation, (*lengths, width)))
            options.append(({"type": f"GlobalAveragePooling{rank}D"}, (channels,)))
            options.append(({"type": "Reverse", "axis": 1}, shape))
        if rank == 1:
            cell = {
                "type": self.choose.choice(["SimpleRNN", "LSTM", "GRU"]),
                "units": width,
                "activation": "Tanh",
            }
            order = {"return_sequences": True, "go_backwards": self.choose.random() < 0.5}
            options += [(cell | order, (lengths[0], width)), (cell, (width,))]
        layer, output = self.choose.choice(options)
        self.apply(layer, [node], output)

    def reuse_layer(self) -> None:
        """Applies an existing layer again, to any nodes of the shapes that it was built for."""
        uses = [index for index, node in enumerate(self.nodes) if "layer" in node]
        if not uses:
            return
        use = self.choose.choice(uses)
        inputs = [
            self.choose.choice([node for node, shape in enumerate(self.shapes) if shape == self.shapes[old]])
            for old in self.nodes[use]["inputs"]
        ]
        self.apply(self.nodes[use]["layer"], inputs, self.shapes[use])

    def merge(self) -> None:
        name = self.choose.choice(ELEMENTWISE)
        inputs = [self.any_node()]
        shape = self.shapes[inputs[0]]
        for _ in range(1 if name == "Subtract" else self.choose.choice([0, 1, 1, 1, 2, 3])):
            fitting = [
                node
                for node, other in enumerate(self.shapes)
                if all(
                    1 in pair or pair[0] == pair[1] for pair in zip(shape[::-1], other[::-1], strict=False)
                )
            ]
            inputs.append(self.choose.choice(fitting))
            shape = np.broadcast_shapes(shape, self.shapes[inputs[-1]])
        self.choose.shuffle(inputs)
        self.apply({"type": name}, inputs, shape)

    def concatenate(self) -> None:
        first = self.any_node()
        shape = self.shapes[first]
        axis = self.choose.randrange(len(shape))
        fitting = [
            node
            for node, other in enumerate(self.shapes)
            if len(other) == len(shape)
            and other[:axis] + other[axis + 1 :] == shape[:axis] + shape[axis + 1 :]
        ]
        inputs = [first, *self.choose.choices(fitting, k=self.choose.randint(0, 2))]
        extent = sum(self.shapes[node][axis] for node in inputs)
        layer = {"type": "Concatenate", "axis": self.choose.choice([axis + 1, axis - len(shape)])}
        self.apply(layer, inputs, (*shape[:axis], extent, *shape[axis + 1 :]))

    def architecture(self) -> dict[str, Any]:
        """Every node that nothing reads is an output. The layers are listed in a random order."""
        read = {source for node in self.nodes for source in node.get("inputs", [])}
        outputs = [node for node in range(len(self.nodes)) if node not in read or self.choose.random() < 0.05]
        self.choose.shuffle(outputs)
        order = self.choose.sample(range(len(self.layers)), len(self.layers))
        nodes = [
            node | {"layer": order.index(node["layer"])} if "layer" in node else node for node in self.nodes
        ]
        return {"layers": [self.layers[index] for index in order], "nodes": nodes, "outputs": outputs}
