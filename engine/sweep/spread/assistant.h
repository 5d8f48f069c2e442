// The workers other than the dealer: the other ranks, and the other GPUs of one process.
#pragma once

#include <covey/ranks.h>

#include <string>

#include "engine/sweep/job.h"

namespace covey::engine {

/// Opens that GPU on the calling thread, and trains the job's members on it until it is dismissed.
/// A failure goes to the dealer.
void assist_on_card(const Job& job, Context context, Ranks& cards);

/// The same for a rank, which first makes the job for itself. Throws if the dealer is lost.
void assist_as_rank(const Model& model, const Splits& data, const Spec& spec, TrainOptions options);

}  // namespace covey::engine
