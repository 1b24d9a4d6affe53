/* Scores records of text and numbers with the pipeline of docs/c.md, which takes a soil and a height.
 *
 *   cc score_in_c.c $(pkg-config --cflags --libs modelkeep_c) -o score && ./score fruit.safetensors */

#include <math.h>
#include <modelkeep/c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static modelkeep_text text(const char* string) { return (modelkeep_text){string, strlen(string)}; }

/* Prints what a call had to say, and ends the program if it failed. */
static void check(modelkeep_code code, modelkeep_report** report) {
  for (size_t i = 0; *report != NULL && i < (*report)->warning_count; ++i)
    fprintf(stderr, "warning: %s\n", (*report)->warnings[i]);
  if (code != MODELKEEP_OK) fprintf(stderr, "error: %s\n", (*report)->error);
  modelkeep_report_free(*report);
  if (code != MODELKEEP_OK) exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: score MODEL\n", stderr);
    return 2;
  }
  modelkeep_report* report;
  modelkeep_model* model;
  const modelkeep_description* about;
  check(modelkeep_load(argv[1], NULL, &model, &report), &report);
  check(modelkeep_describe(model, &about, &report), &report);
  if (about->classes == NULL || about->classes->dtype != MODELKEEP_TEXT) {
    fputs("error: expected a classifier whose labels are text\n", stderr);
    return 1;
  }

  /* The second record has no height, the third a soil that the model never saw, and the last no soil. */
  const modelkeep_text soils[] = {text("loam"), text("clay"), text("peat"), {NULL, 0}};
  const uint8_t soil_is_missing[] = {0, 0, 0, 1};
  const double heights[] = {4.8, NAN, 3.0, 2.5};
  const modelkeep_column columns[] = {
      {text("soil"), MODELKEEP_TEXT, soils, soil_is_missing},
      {text("height"), MODELKEEP_F64, heights, NULL},
  };
  modelkeep_array* answer;
  check(modelkeep_run_table(model, "predict_proba", columns, 2, 4, NULL, &answer, &report), &report);

  const modelkeep_text* classes = about->classes->data;
  const double* chances = answer->data;
  for (size_t row = 0; row < answer->shape[0]; ++row) {
    for (size_t i = 0; i < answer->shape[1]; ++i)
      printf("%s%s %.12f", i == 0 ? "" : ", ", classes[i].data, chances[row * answer->shape[1] + i]);
    printf("\n");
  }
  modelkeep_array_free(answer);
  modelkeep_model_free(model);
  return 0;
}
