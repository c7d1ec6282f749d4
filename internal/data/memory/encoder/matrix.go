package encoder

// A product is computed in tiles: the dot products of tileRows rows of the left matrix with
// tileColumns rows of the right one, over a multiple of lanes values.
const tileRows, tileColumns, lanes = 3, 4, 8

// A matrix is padded with zeros to whole tiles, so that no product has an edge.
type matrix struct {
	rows, columns int
	// stride is the distance between rows.
	stride int
	values []float32
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func newMatrix(rows, columns int) matrix {
	stride := roundUp(columns, lanes)
	return matrix{rows, columns, stride, make([]float32, roundUp(rows, tileRows*tileColumns)*stride)}
}

func (m matrix) row(i int) []float32 { return m.values[i*m.stride:][:m.columns] }

// part copies some columns of the first rows.
func (m matrix) part(rows, from, columns int) matrix {
	p := newMatrix(rows, columns)
	for i := range rows {
		copy(p.row(i), m.row(i)[from:])
	}
	return p
}

func (m matrix) transposed() matrix {
	t := newMatrix(m.columns, m.rows)
	for i := range m.rows {
		for j, value := range m.row(i) {
			t.values[j*t.stride+i] = value
		}
	}
	return t
}

// timesTransposed returns the dot product of each row of m with each row of other.
func (m matrix) timesTransposed(other matrix) matrix {
	product, n := newMatrix(m.rows, other.rows), m.stride
	var sums [tileRows][tileColumns]float32
	// The weights are the outer loop, so that they come from main memory only once.
	for j := 0; j < other.rows; j += tileColumns {
		for i := 0; i < m.rows; i += tileRows {
			tile(&sums, m.values[i*n:][:tileRows*n], other.values[j*n:][:tileColumns*n])
			for r := range sums {
				*(*[tileColumns]float32)(product.values[(i+r)*product.stride+j:]) = sums[r]
			}
		}
	}
	return product
}

// portableTile keeps its twelve sums in registers, so that it loads seven values for twelve products.
func portableTile(sums *[tileRows][tileColumns]float32, left, right []float32) {
	n := len(left) / tileRows
	a, b, c := left[:n], left[n:][:n], left[2*n:][:n]
	w, x, y, z := right[:n], right[n:][:n], right[2*n:][:n], right[3*n:][:n]
	var aw, ax, ay, az, bw, bx, by, bz, cw, cx, cy, cz float32
	for k := range a {
		aw, ax, ay, az = aw+a[k]*w[k], ax+a[k]*x[k], ay+a[k]*y[k], az+a[k]*z[k]
		bw, bx, by, bz = bw+b[k]*w[k], bx+b[k]*x[k], by+b[k]*y[k], bz+b[k]*z[k]
		cw, cx, cy, cz = cw+c[k]*w[k], cx+c[k]*x[k], cy+c[k]*y[k], cz+c[k]*z[k]
	}
	*sums = [tileRows][tileColumns]float32{{aw, ax, ay, az}, {bw, bx, by, bz}, {cw, cx, cy, cz}}
}
