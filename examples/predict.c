// Predicts from C, with a trained model of any built-in kind:
//
//   cc predict.c $(pkg-config --cflags --libs covey) -o predict
//   ./predict runs/first candidates.fa
#include <covey/c_api.h>
#include <stdio.h>

static void print_rows(const covey_values* outputs, size_t rows) {
  const float* values = covey_values_data(outputs);
  const size_t count = covey_values_count(outputs);
  const size_t width = count / rows;
  for (size_t i = 0; i < count; ++i) printf("%.9g%c", values[i], (i + 1) % width ? '\t' : '\n');
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: predict MODEL INPUT\n");
    return 2;
  }
  const char* input = argv[2];
  covey_predictor* predictor = NULL;
  covey_dataset* data = NULL;
  covey_values* outputs = NULL;

  covey_status status = covey_predictor_load(argv[1], NULL, NULL, &predictor);
  if (status == COVEY_OK) status = covey_dataset_read(predictor, &input, 1, NULL, &data);
  if (status == COVEY_OK) status = covey_predict(predictor, data, NULL, &outputs);
  if (status == COVEY_OK) {
    print_rows(outputs, covey_dataset_rows(data));
  } else {
    fprintf(stderr, "%s\n", covey_last_error());
  }

  covey_values_free(outputs);
  covey_dataset_free(data);
  covey_predictor_free(predictor);
  return (int)status;
}
