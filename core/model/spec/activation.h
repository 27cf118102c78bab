#pragma once

namespace pith::model {

enum class Activation { kGelu, kGeluTanh, kRelu, kSilu, kTanh };

}  // namespace pith::model
