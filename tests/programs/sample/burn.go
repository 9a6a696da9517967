// Spends its time two calls below main.
package main

import "fmt"

//go:noinline
func burn(x float64) float64 {
	for i := 0; i < 50000000; i++ {
		x = x*0.5 + 1
	}
	return x
}

//go:noinline
func heavy() float64 {
	return burn(1) + 1
}

func main() {
	fmt.Println(heavy())
}
