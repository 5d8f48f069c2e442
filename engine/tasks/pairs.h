// Finds the clean partner of each noisy image.
#pragma once

#include "engine/tasks/dataset.h"

namespace covey::engine {

/// Fills `noisy.clean`. A partner has the same path but for its extension; failing that, the same
/// file name, if only one has. Arrays, which have no names, are paired in order. Throws InputError
/// for an image without a partner of its size.
void pair_images(Dataset::Data& noisy, const Dataset::Data& clean);

}  // namespace covey::engine
