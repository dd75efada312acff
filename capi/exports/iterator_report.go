package exports

// #include "headrace.h"
import "C"

//export iteratorOrigins
func iteratorOrigins(handle C.hr_iterator, unread C.int64_t, out **C.char, cerr *C.hr_error) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error {
		if unread < 0 {
			return invalid("unread is %d; it must be 0 or more", unread)
		}
		records, err := it.Origins(int(unread))
		if err != nil {
			return err
		}
		return putJSON(out, records)
	})
}

//export iteratorStats
func iteratorStats(handle C.hr_iterator, out **C.char, cerr *C.hr_error) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error { return putJSON(out, it.Report()) })
}

//export iteratorExplain
func iteratorExplain(handle C.hr_iterator, out **C.char, cerr *C.hr_error) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error { return putText(out, it.Report().Explain()) })
}

//export iteratorTrace
func iteratorTrace(handle C.hr_iterator, out **C.char, cerr *C.hr_error) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error {
		text, err := it.Trace()
		if err != nil {
			return err
		}
		return putText(out, string(text))
	})
}

//export iteratorWaited
func iteratorWaited(handle C.hr_iterator, seconds C.double) C.hr_status {
	return withIterator(handle, nil, func(it iterator) error {
		it.Delayed(duration(seconds))
		return nil
	})
}

//export iteratorNotices
func iteratorNotices(handle C.hr_iterator, out **C.char, cerr *C.hr_error) C.hr_status {
	return withIterator(handle, cerr, func(it iterator) error { return putJSON(out, it.Notices.Take()) })
}
