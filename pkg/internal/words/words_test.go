package words_test

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

func Example() {
	fmt.Println(words.Nearest("failon", []string{"failOn", "required"}))
	fmt.Println(words.Nearest("colour", []string{"failOn"}))
	fmt.Println(words.Count(2, "tag"))
	// Output:
	// failOn true
	// failOn false
	// 2 tags
}
