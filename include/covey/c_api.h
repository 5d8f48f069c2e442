// The interface for C, and for any language that can call it. It knows the built-in models. Link
// covey::c, or what `pkg-config --libs covey` says.
//
// A function that can fail returns a status, and on failure sets its result to NULL. Whatever is
// made is released by its own covey_*_free, which takes NULL too. Arguments are copied. Several
// threads may use a handle at once where it is passed as const.
#ifndef COVEY_C_API_H
#define COVEY_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg, readability-identifier-naming)

typedef enum covey_status {
  COVEY_OK = 0,
  COVEY_FAILED = 1,       ///< For any reason but those below.
  COVEY_BAD_INPUT = 2,    ///< An argument, spec or file is wrong.
  COVEY_INTERRUPTED = 3,  ///< The progress callback asked to stop.
} covey_status;

/// Such as "0.1.0".
const char* covey_version(void);
/// The message of this thread's last failure, or "". It is valid until the thread's next failure.
const char* covey_last_error(void);

/// Where work runs, and how it reports back. NULL takes a GPU if there is one, or else all cores,
/// and reports nothing.
typedef struct covey_context covey_context;

/// Both are called on the thread that called covey, and must return to it.
typedef void (*covey_message_callback)(void* user, int is_warning, const char* text);
/// `fraction` goes from 0 to 1 in each phase. Returning other than 0 interrupts the work.
typedef int (*covey_progress_callback)(void* user, const char* phase, double fraction);

/// `device` is "auto", "cpu", "cuda", "cuda:N" or a list such as "cuda:0,1"; NULL is "auto". With
/// `threads` at 0 it takes the cores that the process is allowed. They are checked when used.
covey_status covey_context_create(const char* device, int threads, covey_context** result);
/// NULL removes a callback.
covey_status covey_context_on_message(covey_context* context, covey_message_callback callback,
                                      void* user);
covey_status covey_context_on_progress(covey_context* context, covey_progress_callback callback,
                                       void* user);
void covey_context_free(covey_context* context);

/// Values and samplers that override a model's preset.
typedef struct covey_spec covey_spec;

/// From TOML text, whose relative paths start at the current folder.
covey_status covey_spec_parse(const char* toml, covey_spec** result);
/// From a TOML file, whose relative paths start at its folder.
covey_status covey_spec_load(const char* file, covey_spec** result);
/// `assignment` is "KEY=VALUE", as for --set.
covey_status covey_spec_assign(covey_spec* spec, const char* assignment);
void covey_spec_free(covey_spec* spec);

/// A trained network or ensemble.
typedef struct covey_predictor covey_predictor;
/// Rows of inputs, with or without targets.
typedef struct covey_dataset covey_dataset;

/// `inputs` has the `rank` sizes of `shape`, rows first and the last axis contiguous. Images are
/// [rows, height, width, channels], with white at 1. `targets` is NULL, or holds a class number or
/// `targets_per_row` values for each row.
covey_status covey_dataset_from_arrays(const float* inputs, const int64_t* shape, size_t rank,
                                       const float* targets, size_t targets_per_row,
                                       covey_dataset** result);
/// Texts of A, C, G, T or U, and N. `targets` is NULL, or holds a label or a value for each.
covey_status covey_dataset_from_sequences(const char* const* sequences, size_t count,
                                          const float* targets, covey_dataset** result);
/// Reads files or folders in the formats that the predictor's model takes, without targets.
covey_status covey_dataset_read(const covey_predictor* predictor, const char* const* paths,
                                size_t count, const covey_context* context, covey_dataset** result);
/// 0 for NULL.
size_t covey_dataset_rows(const covey_dataset* data);
void covey_dataset_free(covey_dataset* data);

/// Runs the spec, whose model.name says which model. Each data set that is not NULL replaces the
/// spec's path for it. `out` is the run folder; with NULL nothing is written. The result is the
/// run's ensemble if it has one, and otherwise its best model.
covey_status covey_train(const covey_spec* spec, const covey_dataset* train,
                         const covey_dataset* valid, const covey_dataset* test, const char* out,
                         const covey_context* context, covey_predictor** result);

/// From a .covey file or a run folder. `member`, such as "t007.f1.s0", and `overrides` may be NULL.
covey_status covey_predictor_load(const char* path, const char* member, const covey_spec* overrides,
                                  covey_predictor** result);
covey_status covey_predictor_save(const covey_predictor* predictor, const char* file);
/// The name of a class from 0, valid as long as the predictor; NULL past the last. A model with one
/// output for each row has none.
const char* covey_predictor_class(const covey_predictor* predictor, size_t index);
void covey_predictor_free(covey_predictor* predictor);

/// Numbers that covey has computed.
typedef struct covey_values covey_values;

/// The raw outputs, row after row: a logit for each class, or one logit, or the values in the
/// targets' own units. A denoiser gives each image's pixels.
covey_status covey_predict(const covey_predictor* predictor, const covey_dataset* data,
                           const covey_context* context, covey_values** result);
/// A detector's boxes, seven numbers each: the image's row from 0; left, top, right and bottom in
/// its pixels; the class; and the score.
covey_status covey_detect(const covey_predictor* predictor, const covey_dataset* data,
                          const covey_context* context, covey_values** result);
/// Valid as long as `values`.
const float* covey_values_data(const covey_values* values);
size_t covey_values_count(const covey_values* values);
void covey_values_free(covey_values* values);

// NOLINTEND(modernize-use-using, modernize-redundant-void-arg, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif
