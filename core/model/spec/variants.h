// Each family's Family::read_variant: the settings in which its encoder differs from BERT's.
#pragma once

#include "core/model/spec/family.h"

namespace pith::model {

void ReadRobertaVariant(ConfigFile& file, Config& config);
void ReadElectraVariant(ConfigFile& file, Config& config);
void ReadDebertaVariant(ConfigFile& file, Config& config);
void ReadModernBertVariant(ConfigFile& file, Config& config);

}  // namespace pith::model
