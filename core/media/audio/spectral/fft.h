// The Fourier transforms of LANES frames at once.
//
// The passes work in place, by decimation in frequency, so that 16 frames of 512 samples stay in the L1 cache. They
// leave the frequencies out of order, which costs nothing: whoever reads them looks up their places.

typedef struct { vec re, im; } point;

INLINE point add(point a, point b) { return (point){a.re + b.re, a.im + b.im}; }
INLINE point subtract(point a, point b) { return (point){a.re - b.re, a.im - b.im}; }
INLINE point add_i_times(point a, point b) { return (point){a.re - b.im, a.im + b.re}; }
INLINE point subtract_i_times(point a, point b) { return (point){a.re + b.im, a.im - b.re}; }
INLINE point scaled(point a, float by) { return (point){a.re * by, a.im * by}; }
INLINE point conjugate(point a) { return (point){a.re, -a.im}; }
INLINE point times(point a, spectral_root w) { return (point){a.re * w.re - a.im * w.im, a.re * w.im + a.im * w.re}; }
INLINE vec power_of(point a) { return a.re * a.re + a.im * a.im; }

// twiddled is output k of a butterfly whose twiddles lie step apart among the roots.
INLINE point twiddled(point a, const spectral_root *roots, int k, int step) { return step ? times(a, roots[k * step]) : a; }

INLINE void butterfly2(point *x, int gap, const spectral_root *roots, int step) {
  point a = x[0], b = x[gap];
  x[0] = add(a, b);
  x[gap] = twiddled(subtract(a, b), roots, 1, step);
}

INLINE void butterfly4(point *x, int gap, const spectral_root *roots, int step) {
  point even_sum = add(x[0], x[2 * gap]), even_difference = subtract(x[0], x[2 * gap]);
  point odd_sum = add(x[gap], x[3 * gap]), odd_difference = subtract(x[gap], x[3 * gap]);
  x[0] = add(even_sum, odd_sum);
  x[gap] = twiddled(subtract_i_times(even_difference, odd_difference), roots, 1, step);
  x[2 * gap] = twiddled(subtract(even_sum, odd_sum), roots, 2, step);
  x[3 * gap] = twiddled(add_i_times(even_difference, odd_difference), roots, 3, step);
}

// Inputs j and radix - j share their cosines and sines, and so do outputs k and radix - k. own has the radix's roots.
INLINE void odd_butterfly(point *x, int gap, int radix, const spectral_root *own, const spectral_root *roots, int step) {
  point first = x[0], total = first, sums[SPECTRAL_MAX_RADIX / 2 + 1], differences[SPECTRAL_MAX_RADIX / 2 + 1];
  int j = 1;
  _Pragma("GCC unroll 3") do {
    sums[j] = add(x[j * gap], x[(radix - j) * gap]);
    differences[j] = subtract(x[j * gap], x[(radix - j) * gap]);
    total = add(total, sums[j]);
  } while (++j <= radix / 2);
  x[0] = total;
  _Pragma("GCC unroll 3") for (int k = 1; k <= radix / 2; k++) {
    point cosines = add(first, scaled(sums[1], own[k].re)), sines = scaled(differences[1], own[k].im);
    int angle = k;
    _Pragma("GCC unroll 2") for (j = 2; j <= radix / 2; j++) {
      angle += angle + k < radix ? k : k - radix;
      cosines = add(cosines, scaled(sums[j], own[angle].re));
      sines = add(sines, scaled(differences[j], own[angle].im));
    }
    x[k * gap] = twiddled(add_i_times(cosines, sines), roots, k, step);
    x[(radix - k) * gap] = twiddled(subtract_i_times(cosines, sines), roots, radix - k, step);
  }
}

INLINE void butterfly(point *x, int gap, int radix, const spectral_root *own, const spectral_root *roots, int step) {
  if (radix == 2)
    butterfly2(x, gap, roots, step);
  else if (radix == 4)
    butterfly4(x, gap, roots, step);
  else
    odd_butterfly(x, gap, radix, own, roots, step);
}

// A pass turns each transform of span points into radix shorter ones.
INLINE void pass(point *x, int size, int span, int radix, const spectral_root *roots) {
  spectral_root own[SPECTRAL_MAX_RADIX];
  for (int k = 0; k < radix; k++) own[k] = roots[k * (size / radix)];
  int gap = span / radix, step = size / span;
  for (point *part = x; part < x + size; part += span) {
    butterfly(part, gap, radix, own, roots, 0);
    for (int j = 1; j < gap; j++) butterfly(part + j, gap, radix, own, roots, j * step);
  }
}

TARGET static void fft(const spectral_fft *f, point *x) {
  for (int i = 0, span = f->size; i < f->passes; span /= f->radices[i++]) {
    switch (f->radices[i]) { // A constant radix unrolls its butterfly.
      case 2: pass(x, f->size, span, 2, f->roots); break;
      case 3: pass(x, f->size, span, 3, f->roots); break;
      case 4: pass(x, f->size, span, 4, f->roots); break;
      case 5: pass(x, f->size, span, 5, f->roots); break;
      case 7: pass(x, f->size, span, 7, f->roots); break;
      default: pass(x, f->size, span, f->radices[i], f->roots);
    }
  }
}

// Bluestein's algorithm gets a transform of any length from a convolution with a chirp. Its result is in order.
TARGET static void chirp_transform(const spectral_plan *p, point *x, point *spare) {
  const spectral_fft *f = &p->fft;
  for (int k = 0; k < p->points; k++) x[k] = times(x[k], p->chirp[k]);
  memset(x + p->points, 0, (f->size - p->points) * sizeof *x);
  fft(f, x);
  for (int k = 0; k < f->size; k++) spare[k] = conjugate(times(x[f->places[k]], p->chirp_spectrum[k]));
  fft(f, spare); // Between two conjugations, this is the inverse.
  for (int k = 0; k < p->points; k++) x[k] = times(conjugate(spare[f->places[k]]), p->chirp[k]);
}

INLINE point frequency(const spectral_plan *p, const point *x, int k) { return x[p->chirp ? k : p->fft.places[k]]; }

// power_spectrum destroys the size samples, and writes size / 2 + 1 bins. For an even size they are four times too
// large, which the window has allowed for.
INLINE void power_spectrum(const spectral_plan *p, vec *samples, point *spare, vec *bins) {
  // Two samples make one point, if their number is even. Otherwise each is a point by itself.
  point *x = (point *)samples;
  int points = p->points;
  bool packed = points < p->size;
  for (int i = points - 1; !packed && i >= 0; i--) x[i] = (point){samples[i], splat(0)};
  if (p->chirp)
    chirp_transform(p, x, spare);
  else
    fft(&p->fft, x);
  for (int k = 0; k <= points / 2; k++) {
    point a = frequency(p, x, k);
    if (packed) {
      point b = conjugate(frequency(p, x, k ? points - k : 0));
      point even = add(a, b), odd = times(subtract(a, b), p->unpack[k]);
      bins[points - k] = power_of(add_i_times(even, odd));
      a = subtract_i_times(even, odd);
    }
    bins[k] = power_of(a);
  }
}
