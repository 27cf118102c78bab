// The decoders' own settings in config.json. Each is a Family::read_variant.
#pragma once

namespace pith::model {

struct Config;
class ConfigFile;

void ReadLlamaVariant(ConfigFile& file, Config& config);
void ReadQwen2Variant(ConfigFile& file, Config& config);
void ReadQwen3Variant(ConfigFile& file, Config& config);

}  // namespace pith::model
