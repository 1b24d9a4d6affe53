// Scores records of text and numbers with the pipeline of docs/c.md, which takes a soil and a height.
//
//	go run score_in_go.go fruit.safetensors
package main

// #cgo pkg-config: modelkeep_c
// #include <modelkeep/c.h>
import "C"

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"strings"
	"unsafe"
)

// Tree is one record. A nil Soil is missing, and so is a Height that is NaN.
type Tree struct {
	Soil   *string
	Height float64
}

// Classifier may be used by any number of goroutines at once.
type Classifier struct {
	Classes []string
	model   *C.modelkeep_model
}

// call makes one call of the C API, logs its warnings and returns its error.
func call(function func(**C.modelkeep_report) C.modelkeep_code) error {
	var report *C.modelkeep_report
	code := function(&report)
	if report == nil {
		return nil
	}
	defer C.modelkeep_report_free(report)
	for _, warning := range unsafe.Slice(report.warnings, report.warning_count) {
		log.Print("warning: ", C.GoString(warning))
	}
	if code != C.MODELKEEP_OK {
		return errors.New(C.GoString(report.error))
	}
	return nil
}

// pinned lets C follow a pointer to Go's memory that it finds inside a struct.
func pinned[T any](pinner *runtime.Pinner, values []T) unsafe.Pointer {
	pinner.Pin(&values[0])
	return unsafe.Pointer(&values[0])
}

// text copies a string and puts a zero after it, so that even an empty one has an address.
func text(pinner *runtime.Pinner, value string) C.modelkeep_text {
	data := pinned(pinner, append([]byte(value), 0))
	return C.modelkeep_text{data: (*C.char)(data), size: C.size_t(len(value))}
}

func Load(path string) (*Classifier, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	var model *C.modelkeep_model
	err := call(func(report **C.modelkeep_report) C.modelkeep_code {
		return C.modelkeep_load(text(&pinner, path).data, nil, &model, report)
	})
	if err != nil {
		return nil, err
	}
	var about *C.modelkeep_description
	err = call(func(report **C.modelkeep_report) C.modelkeep_code {
		return C.modelkeep_describe(model, &about, report)
	})
	if err == nil && (about.classes == nil || about.classes.dtype != C.MODELKEEP_TEXT) {
		err = errors.New("expected a classifier whose labels are text")
	}
	if err != nil {
		C.modelkeep_model_free(model)
		return nil, err
	}
	classifier := &Classifier{model: model}
	for _, label := range unsafe.Slice((*C.modelkeep_text)(about.classes.data), about.classes.count) {
		classifier.Classes = append(classifier.Classes, C.GoStringN(label.data, C.int(label.size)))
	}
	return classifier, nil
}

func (classifier *Classifier) Close() { C.modelkeep_model_free(classifier.model) }

// Chances gives the probability of each class for one record.
func (classifier *Classifier) Chances(tree Tree) ([]float64, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	soil, soilIsMissing := []C.modelkeep_text{{}}, []uint8{1}
	if tree.Soil != nil {
		soil[0], soilIsMissing[0] = text(&pinner, *tree.Soil), 0
	}
	columns := []C.modelkeep_column{
		{name: text(&pinner, "soil"), dtype: C.MODELKEEP_TEXT, values: pinned(&pinner, soil),
			missing: (*C.uint8_t)(pinned(&pinner, soilIsMissing))},
		{name: text(&pinner, "height"), dtype: C.MODELKEEP_F64, values: pinned(&pinner, []float64{tree.Height})},
	}
	var answer *C.modelkeep_array
	err := call(func(report **C.modelkeep_report) C.modelkeep_code {
		method := text(&pinner, "predict_proba").data
		return C.modelkeep_run_table(classifier.model, method, &columns[0], 2, 1, nil, &answer, report)
	})
	if err != nil {
		return nil, err
	}
	defer C.modelkeep_array_free(answer)
	return append([]float64{}, unsafe.Slice((*float64)(answer.data), answer.count)...), nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: score MODEL")
	}
	classifier, err := Load(os.Args[1])
	if err != nil {
		log.Fatal("error: ", err)
	}
	defer classifier.Close()

	// The second record has no height, the third a soil that the model never saw, and the last no soil.
	loam, clay, peat := "loam", "clay", "peat"
	for _, tree := range []Tree{{&loam, 4.8}, {&clay, math.NaN()}, {&peat, 3.0}, {nil, 2.5}} {
		chances, err := classifier.Chances(tree)
		if err != nil {
			log.Fatal("error: ", err)
		}
		var cells []string
		for i, chance := range chances {
			cells = append(cells, fmt.Sprintf("%s %.12f", classifier.Classes[i], chance))
		}
		fmt.Println(strings.Join(cells, ", "))
	}
}
