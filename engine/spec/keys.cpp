// The table of keys that every model has.
#include "engine/spec/keys.h"

namespace covey::engine {

std::vector<Key> common_keys() {
  using enum Key::Type;
  // clang-format off
  return {
    {.name = "seed", .type = integer, .fallback = 1, .min = 0,
     .help = "Decides the trials, the folds, the first weights and the batches"},
    {.name = "model.name", .type = text, .help = "The model"},
    {.name = "model.weights", .type = paths,
     .help = "Weights to start from: a .safetensors or .covey file, or a run folder",
     .check = [](const Value& value) { return value.is_list() ? "it takes one path" : ""; }},

    {.name = "data.train", .type = paths, .help = "The training data"},
    {.name = "data.valid", .type = paths, .help = "Validation data, in place of folds"},
    {.name = "data.test", .type = paths, .help = "Test data, which never selects anything"},
    {.name = "data.objective", .type = text, .fallback = "auto",
     .words = {"auto", "classify", "regress"},
     .help = "auto classifies labels of 0 and 1; for images and tables also words and a few whole numbers"},
    {.name = "data.shuffle", .type = text, .fallback = "epoch", .words = {"epoch", "once", "never"},
     .help = "When the order of the training rows is shuffled"},

    {.name = "optimizer.name", .type = text, .fallback = "adam", .words = {"sgd", "adam", "adamw"},
     .help = "Each has PyTorch's arithmetic"},
    {.name = "optimizer.lr", .fallback = 1e-3, .min = 0, .help = "The learning rate"},
    {.name = "optimizer.momentum", .fallback = 0.0, .min = 0, .below = 1, .help = "For sgd"},
    {.name = "optimizer.nesterov", .type = flag, .fallback = false, .help = "For sgd"},
    {.name = "optimizer.beta1", .fallback = 0.9, .min = 0, .below = 1, .help = "For adam and adamw"},
    {.name = "optimizer.beta2", .fallback = 0.999, .min = 0, .below = 1,
     .help = "For adam and adamw"},
    {.name = "optimizer.epsilon", .fallback = 1e-8, .min = 1e-30, .help = "For adam and adamw"},
    {.name = "optimizer.weight_decay", .fallback = 0.0, .min = 0,
     .help = "L2 decay of all parameters"},
    {.name = "optimizer.l1", .fallback = 0.0, .min = 0, .help = "L1 decay of all but the biases"},
    {.name = "optimizer.l1_start", .type = integer, .fallback = 0, .min = 0,
     .help = "Steps before any L1 decay begins"},
    {.name = "optimizer.clip", .fallback = 0.0, .min = 0,
     .help = "The bound on one member's gradient norm; 0 is none"},
    {.name = "optimizer.schedule", .type = text, .fallback = "constant",
     .words = {"constant", "step", "cosine"}, .help = "How the learning rate falls over the run"},
    {.name = "optimizer.warmup", .fallback = 0.0, .min = 0, .max = 1e12,
     .help = "Steps of linear warm-up; below 1, a share of the run"},
    {.name = "optimizer.drop_every", .fallback = 0.4, .min = 1e-6, .max = 1,
     .help = "For the step schedule: the share of the run between two drops"},
    {.name = "optimizer.drop_factor", .fallback = 0.1, .min = 0, .max = 1,
     .help = "For the step schedule: what each drop multiplies the rate by"},

    {.name = "train.batch", .type = integer, .fallback = 64, .min = 1, .max = 1 << 20,
     .help = "Rows in each step"},
    {.name = "train.steps", .type = integer, .fallback = 1000, .min = 1, .max = 1e12,
     .help = "The length of training"},
    {.name = "train.epochs", .min = 1e-6, .max = 1e9,
     .help = "The length in passes over the training rows, in place of steps"},
    {.name = "train.validate_every", .type = integer, .fallback = 0, .min = 0, .max = 1e12,
     .help = "In steps; 0 validates only at the end"},
    {.name = "train.validations", .type = integer, .min = 1, .max = 1e6,
     .help = "At most so many, evenly spread, in place of validate_every"},
    {.name = "train.checkpoint_seconds", .fallback = 60.0, .min = 0,
     .help = "Between checkpoints; longer where they would take over 5% of the time"},

    {.name = "sweep.trials", .type = integer, .fallback = 1, .min = 1, .max = 1e6,
     .help = "Settings to try; unless set, at least one for each point of the grid"},
    {.name = "sweep.trials_before", .type = integers, .min = 1, .max = 1e6,
     .help = "What sweep.trials was raised from, which resume notes for halving"},
    {.name = "sweep.folds", .type = integer, .fallback = 1, .min = 1, .max = 1000,
     .help = "Of cross-validation; with 1, a tenth of the rows is held out"},
    {.name = "sweep.seeds", .type = integer, .fallback = 1, .min = 1, .max = 1e6,
     .help = "Repeats of each trial and fold"},
    {.name = "sweep.metric", .type = text, .fallback = "loss",
     .words = {"loss", "auc", "accuracy", "pearson", "spearman", "psnr", "map50"},
     .help = "What ranks the trials"},
    {.name = "sweep.halving", .type = integer, .fallback = 0, .min = 0, .max = 1000,
     .help = "At some validations, only one trial in so many goes on; 0 prunes none"},
    {.name = "sweep.refits", .type = integer, .fallback = 0, .min = 0, .max = 1000,
     .help = "Members retrained on all the training data with the winning trial"},

    {.name = "engine.fusion", .type = flag, .fallback = true,
     .help = "Whether ops are fused into faster kernels, which round differently"},
    {.name = "engine.libraries", .type = flag, .fallback = true,
     .help = "Whether a GPU trains wide layers with cuDNN and cuBLAS"},
    {.name = "engine.precision", .type = text, .fallback = "fp32", .words = {"fp32", "tf32"},
     .help = "In training on a GPU, tf32 rounds the factors of products to 10 bits"},
  };
  // clang-format on
}

}  // namespace covey::engine
