package mem

import (
	"bytes"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/propertytest"
)

func live() int64 {
	n, _ := Usage()
	return n
}

func TestBlocksAreAlignedCountedAndWasteLittle(t *testing.T) {
	sizes := []int{0}
	for power := 1; power <= 1<<24; power *= 2 {
		sizes = append(sizes, power, power+1, power+power/4, power+power/4+1)
	}
	var a Account
	sweep()
	sweep()
	for _, size := range sizes {
		b := a.Alloc(size)
		require.True(t, b.Present())
		require.Len(t, b.Bytes, size)
		require.Zero(t, b.address()%64, size)
		require.LessOrEqual(t, cap(b.Bytes), max(64, size+size/4), size)
		require.Equal(t, []int64{int64(cap(b.Bytes)), a.Used()}, []int64{a.Used(), live()})
		b.Release()
	}
	assert.Zero(t, a.Used())
	assert.Zero(t, live())
	assert.EqualValues(t, 24<<20, a.Peak())
}

// The model holds the bytes that each reference should see.
func TestNoBufferChangesWhileItIsReferredTo(t *testing.T) {
	type reference struct {
		Buffer
		want []byte
	}
	propertytest.Check(t, func(t *rapid.T) {
		var a Account
		var pinned []reference
		pick := func(t *rapid.T) int {
			if len(pinned) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(pinned)-1).Draw(t, "reference")
		}
		t.Repeat(map[string]func(*rapid.T){
			"fill": func(t *rapid.T) {
				var r reference
				for _, size := range rapid.SliceOfN(rapid.IntRange(0, 20_000), 1, 3).Draw(t, "appends") {
					part, at := bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, size), len(r.want)
					r.Buffer, r.want = r.Resize(&a, at+size), append(r.want, part...)
					copy(r.Bytes[at:], part)
				}
				pinned = append(pinned, r)
			},
			"slice": func(t *rapid.T) {
				r := pinned[pick(t)]
				j := rapid.IntRange(0, len(r.want)).Draw(t, "end")
				i := rapid.IntRange(0, j).Draw(t, "start")
				pinned = append(pinned, reference{r.Slice(i, j), r.want[i:j]})
			},
			"release": func(t *rapid.T) {
				i := pick(t)
				pinned[i].Release()
				pinned = append(pinned[:i], pinned[i+1:]...)
			},
			"": func(t *rapid.T) {
				for _, r := range pinned {
					require.True(t, bytes.Equal(r.want, r.Bytes))
				}
			},
		})
		for _, r := range pinned {
			r.Release()
		}
		require.Zero(t, a.Used())
	})
}

func TestOnlyAWholeUnsharedBlockCanBeGivenAway(t *testing.T) {
	var a Account
	sweep()
	sweep()
	assert.True(t, Buffer{}.Exclusive())
	assert.False(t, Borrow([]int64{1}).Exclusive())
	for part, want := range map[[2]int]bool{{0, 1 << 16}: true, {0, 1 << 15}: true, {0, 100}: false, {64, 1 << 16}: false} {
		whole := a.Alloc(1 << 16)
		b := whole.Slice(part[0], part[1])
		assert.False(t, b.Exclusive())
		assert.Panics(t, func() { new(Handover).Detach(b) })
		whole.Release()
		assert.Equal(t, want, b.Exclusive(), part)
		b.Release()
	}

	var handover Handover
	b := a.Alloc(64)
	data := handover.Detach(b)
	handover.End()
	assert.Panics(t, func() { handover.Detach(b) })
	assert.Panics(t, b.Release)
	assert.Equal(t, []int64{0, 64}, []int64{a.Used(), live()})
	free(data)
	assert.Zero(t, live())
}

func TestSizesThatDriftDoNotFillEveryClass(t *testing.T) {
	var a Account
	for range 3 {
		sweep()
	}
	const held = 16 << 20
	for size := 512 << 10; size <= 2<<20; size += size / 8 {
		var buffers []Buffer
		for a.Used() < held {
			buffers = append(buffers, a.Alloc(size))
		}
		for _, b := range buffers {
			b.Release()
		}
		_, idle := Usage()
		require.LessOrEqual(t, idle, a.Peak()+a.Peak()/8, size)
	}
}

func TestManyBlocksCanBeFreedBetweenAllocations(t *testing.T) {
	var a Account
	buffers := make([]Buffer, 5000)
	for i := range buffers {
		buffers[i] = a.Alloc(100)
	}
	_, before := Usage()
	for _, b := range buffers {
		b.Release()
	}
	live, idle := Usage()
	assert.Equal(t, []int64{0, a.Peak()}, []int64{live, idle - before})
}

func TestExtendJoinsOnlyNeighboursInOneBlock(t *testing.T) {
	b := Copy(new(Account), []byte("abcdef"))
	left, right := Buffer{b.Bytes[:2], b.block}, Buffer{b.Bytes[2:5], b.block}
	joined, ok := left.Extend(right)
	assert.True(t, ok)
	assert.Equal(t, "abcde", string(joined.Bytes))
	_, backwards := right.Extend(left)
	_, borrowed := Borrow(left.Bytes).Extend(Borrow(right.Bytes))
	assert.False(t, backwards || borrowed)
	b.Release()
	assert.PanicsWithValue(t, "mem: a buffer was released twice", b.Release)
}

func TestAnImpossibleSizeIsExhaustionAndChargesNothing(t *testing.T) {
	var a Account
	for _, size := range []int{1 << 47, 1 << 62, -1} {
		assert.PanicsWithValue(t, OutOfMemory{size}, func() { a.Alloc(size) })
	}
	assert.Zero(t, a.Peak())
}

func TestGoroutinesNeverShareABlock(t *testing.T) {
	var a Account
	var group sync.WaitGroup
	for id := range int64(8) {
		group.Go(func() {
			for i := range 2000 {
				b, values := Make[int64](&a, 1<<(i%14))
				values[0], values[len(values)-1] = id, id
				runtime.Gosched()
				assert.True(t, values[0] == id && values[len(values)-1] == id)
				b.Release()
			}
		})
	}
	group.Wait()
	assert.Zero(t, a.Used())
	assert.Zero(t, live())
}

func TestIdleBlocksAreReusedAndThenGoBackUnlessTheyAreHeld(t *testing.T) {
	const size = 40 << 10
	plain, pinned := Account{}, Account{PreferPinned: true}
	addressOfNext := func(a *Account) uintptr {
		b := a.Alloc(size)
		defer b.Release()
		return b.address()
	}
	assert.Equal(t, addressOfNext(&plain), addressOfNext(&plain))

	small, b := plain.Alloc(100), plain.Alloc(size)
	_, _, ok := Pin(unsafe.Pointer(&small.Bytes[0]))
	assert.False(t, ok)
	base, length, ok := Pin(unsafe.Pointer(&b.Bytes[size-1]))
	require.True(t, ok)
	assert.True(t, uintptr(base) <= b.address() && b.address()+size <= uintptr(base)+uintptr(length))
	small.Release()
	b.Release()
	assert.NotEqual(t, b.address(), addressOfNext(&plain))

	sweep()
	sweep()
	_, idle := Usage()
	assert.EqualValues(t, size, idle)
	assert.Equal(t, b.address(), addressOfNext(&pinned))
	assert.True(t, Unpin(base))
	assert.False(t, Unpin(base))
	assert.Equal(t, b.address(), addressOfNext(&plain))
}

func TestAPauseKeepsThePoolForAMinute(t *testing.T) {
	sweeps := func(use string) string {
		var s sweeper
		out := bytes.Repeat([]byte{'.'}, len(use))
		for i := range use {
			if s.due(use[i] == 'u') {
				out[i] = 's'
			}
		}
		return string(out)
	}
	assert.Equal(t, ".ss....s", sweeps("uuu...uu"))
	assert.Equal(t, "...........sss", sweeps("u............."))
	assert.Equal(t, "...........s..", sweeps("u..u..u..u..u."))
}

func TestBlocksOfChangingSizesDoNotPileUpPastALimit(t *testing.T) {
	a := Account{PoolLimit: func() int64 { return 4 << 20 }}
	sweep()
	sweep()
	for size := 1 << 20; size < 4<<20; size += 256 << 10 {
		a.Alloc(size).Release()
		_, idle := Usage()
		require.LessOrEqual(t, idle, int64(5<<20)) // A block is up to a quarter larger than was asked for.
	}
}

func TestSizesAboutTheEndOfAClassShareTheirBlocks(t *testing.T) {
	const blocks = 20
	for _, edge := range []int{16 << 10, 512 << 10} {
		var a Account
		sweep()
		sweep()
		for _, size := range []int{edge, edge + 1, edge, edge + 1, edge - 1} {
			var pinned []Buffer
			for range blocks {
				pinned = append(pinned, a.Alloc(size))
			}
			require.Equal(t, a.Used(), live())
			for _, b := range pinned {
				require.True(t, b.Exclusive())
				require.LessOrEqual(t, cap(b.Bytes), size*3/2)
				b.Release()
			}
			_, idle := Usage()
			require.LessOrEqual(t, idle, int64(blocks*edge*5/4))
		}
		require.Zero(t, a.Used())
	}
}

func TestAHeldBlockOfTheClassAboveIsReused(t *testing.T) {
	plain, pinned := Account{}, Account{PreferPinned: true}
	sweep()
	sweep()
	bases := map[unsafe.Pointer]bool{}
	for range 10 {
		plain.Alloc(600 << 10).Release()
		b := pinned.Alloc(512 << 10)
		base, _, ok := Pin(unsafe.Pointer(&b.Bytes[0]))
		require.True(t, ok)
		defer Unpin(base)
		bases[base] = true
		b.Release()
	}
	assert.Len(t, bases, 1)
}
