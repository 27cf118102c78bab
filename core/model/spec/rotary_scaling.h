#pragma once

#include "core/model/spec/config.h"
#include "core/model/spec/config_file.h"

namespace pith::model {

// Reads a decoder's rotary base and scaling, as either version of transformers writes them.
// `config` has its heads and its positions.
void ReadDecoderRotary(ConfigFile& file, Config& config);

}  // namespace pith::model
