// A detector's boxes: as the kernels read them, and the size and the anchors that they call for.
#pragma once

#include <string>
#include <vector>

#include "engine/tasks/dataset.h"

namespace covey::engine {

/// The most boxes that any row has, and at least 1.
Index box_slots(const BoxRows& rows);

/// Appends one row's [slots, BoxField::count]. A difficult box gets the label -1.
void append_boxes(const BoxRows& rows, Index row, Index slots, std::vector<float>& table);

/// The side of the input for data.size = "auto".
std::int32_t side_for(const BoxRows& rows);

/// So many widths and then as many heights, in shares of the image. There must be a box to learn.
std::vector<double> anchors_for(const BoxRows& rows, Index count);

/// Throws InputError unless the data has labels, and those number these classes.
void check_boxes(const Dataset& data, const std::vector<std::string>& classes);

}  // namespace covey::engine
