#pragma once

// Up to 0.13, RustyML's samples are channels first, [C, spatial...], and its kernels and GRU gates are laid
// out differently from today's. Decoding rearranges the arrays, so that the same list of layers gives the
// same answers on channels-last samples. The rest of the difference depends on the layers' settings, which no
// file holds; models/network/dialects/rustyml_upgrade.cpp deals with it once an architecture is given.

#include <vector>

#include "formats/format.h"
#include "formats/rustyml/release.h"
#include "formats/rustyml_network/layer.h"

namespace modelkeep::rustyml_network {

/// Takes layers as a release up to 0.13 stores them, with the arrays of each layer's variant under today's
/// names. Throws InvalidInput for an array of the wrong shape.
[[nodiscard]] Decoded decode_old_layers(std::vector<Layer> layers, rustyml::Release release);

/// For saving a model that came from such a file: says what a program that loads it must do differently, or
/// throws UnsupportedFormat if the layers cannot stay as they are.
void announce_migration(const Model& model, std::vector<Layer>& layers);

}  // namespace modelkeep::rustyml_network
