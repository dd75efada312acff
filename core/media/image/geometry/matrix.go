package geometry

// A Matrix takes x and y to m[0]x + m[1]y + m[2] and m[3]x + m[4]y + m[5].
type Matrix [6]float64

// Apply moves a point. The conversions keep arm64 from fusing products with sums.
func (m Matrix) Apply(x, y float64) (float64, float64) {
	return float64(m[0]*x) + float64(m[1]*y) + m[2], float64(m[3]*x) + float64(m[4]*y) + m[5]
}

func (m Matrix) determinant() float64 { return float64(m[0]*m[4]) - float64(m[1]*m[3]) }

// Inverse returns the map that undoes m.
func (m Matrix) Inverse() Matrix {
	d := m.determinant()
	inverse := Matrix{m[4] / d, -m[1] / d, 0, -m[3] / d, m[0] / d, 0}
	inverse[2], inverse[5] = inverse.Apply(-m[2], -m[5])
	return inverse
}

// Translation moves every point by dx and dy.
func Translation(dx, dy float64) Matrix { return Matrix{1, 0, dx, 0, 1, dy} }

// Then returns the map that applies m, and then next.
func (m Matrix) Then(next Matrix) (both Matrix) {
	both[2], both[5] = next.Apply(m[2], m[5])
	next[2], next[5] = 0, 0
	both[0], both[3] = next.Apply(m[0], m[3])
	both[1], both[4] = next.Apply(m[1], m[4])
	return both
}

// About moves m's origin to (x, y).
func (m Matrix) About(x, y float64) Matrix {
	return Translation(-x, -y).Then(m).Then(Translation(x, y))
}
