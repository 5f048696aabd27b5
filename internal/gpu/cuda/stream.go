package cuda

import "errors"

// Stream is a queue of work on a device, which runs in order while the host goes on. It is ordered
// against no other stream, not even the null stream, but by events. A call with no bytes does nothing.
type Stream struct {
	device *Device
	handle uintptr
}

var errClosed = errors.New("the GPU stream or event is closed")

// NewStream returns a stream, which must be closed.
func (d *Device) NewStream() (*Stream, error) {
	handle, err := d.get(doStreamCreate, arguments{})
	if err != nil {
		return nil, err
	}
	return &Stream{d, handle}, nil
}

// Device returns the device that the stream runs on.
func (s *Stream) Device() *Device { return s.device }

// Handle returns the CUstream or hipStream_t.
func (s *Stream) Handle() uintptr { return s.handle }

// do keeps work away from handle 0, which would be the null stream.
func (s *Stream) do(r request, a arguments) error {
	if a.stream = s.handle; a.stream == 0 {
		return errClosed
	}
	return s.device.do(r, a)
}

func (s *Stream) move(r request, a arguments) error {
	if a.bytes <= 0 {
		return checkLength(a.bytes)
	}
	return s.do(r, a)
}

// Close releases the stream without waiting; its work still runs. A second call does nothing.
func (s *Stream) Close() error {
	if s.handle == 0 {
		return nil
	}
	err := s.do(doStreamDestroy, arguments{})
	s.handle = 0
	return err
}

// Sync waits for the stream's work. It cannot be interrupted, so work that waits for another rank needs [Stream.Done].
func (s *Stream) Sync() error { return s.do(doStreamSync, arguments{}) }

// Done reports whether all of the stream's work has finished.
func (s *Stream) Done() (bool, error) {
	if s.handle == 0 {
		return false, errClosed
	}
	return s.device.query(doStreamQuery, arguments{stream: s.handle})
}

// ToDevice enqueues a copy of src, which must stay as it is until the copy has run.
func (s *Stream) ToDevice(dst Ptr, src Pinned) error {
	return s.move(doToDevice, arguments{x: uintptr(dst), host: start(src), bytes: len(src)})
}

// ToHost enqueues a copy that fills dst.
func (s *Stream) ToHost(dst Pinned, src Ptr) error {
	return s.move(doToHost, arguments{x: uintptr(src), host: start(dst), bytes: len(dst)})
}

// Upload copies any host memory after the stream's earlier work, and waits for it.
func (s *Stream) Upload(dst Ptr, src []byte) error {
	return s.move(doUpload, arguments{x: uintptr(dst), host: start(src), bytes: len(src)})
}

// Download fills any host memory after the stream's earlier work, and waits for it.
func (s *Stream) Download(dst []byte, src Ptr) error {
	return s.move(doDownload, arguments{x: uintptr(src), host: start(dst), bytes: len(dst)})
}

// Copy enqueues a copy within the stream's device. The two ranges must not overlap.
func (s *Stream) Copy(dst, src Ptr, bytes int) error {
	return s.move(doCopy, arguments{x: uintptr(dst), y: uintptr(src), bytes: bytes})
}

// CopyFrom enqueues a copy to the stream's device from the memory of any device, that one included.
func (s *Stream) CopyFrom(dst Ptr, from *Device, src Ptr, bytes int) error {
	if from == s.device {
		return s.Copy(dst, src, bytes)
	}
	if from.Driver != s.device.Driver {
		return errors.New("cannot copy between the GPUs of two drivers")
	}
	return s.move(doCopyPeer, arguments{x: uintptr(dst), y: uintptr(src), bytes: bytes, host: from.native.pointer()})
}

// Fill enqueues the setting of each byte to value.
func (s *Stream) Fill(dst Ptr, value byte, bytes int) error {
	return s.move(doFill, arguments{x: uintptr(dst), y: uintptr(value), bytes: bytes})
}

// Event marks a point in a stream. One that was never recorded counts as reached.
type Event struct {
	device *Device
	handle uintptr
}

// NewEvent returns an event for the streams of this device to record. It must be closed.
func (d *Device) NewEvent() (*Event, error) {
	handle, err := d.get(doEventCreate, arguments{})
	if err != nil {
		return nil, err
	}
	return &Event{d, handle}, nil
}

// Record moves e to the present end of the stream.
func (s *Stream) Record(e *Event) error { return s.do(doEventRecord, arguments{x: e.handle}) }

// Wait holds the stream's later work until the point that e marks now, which may be on another device.
// The host does not wait, and a later Record of e changes nothing.
func (s *Stream) Wait(e *Event) error { return s.do(doStreamWait, arguments{x: e.handle}) }

// Done reports whether the work before the event has finished.
func (e *Event) Done() (bool, error) { return e.device.query(doEventQuery, arguments{x: e.handle}) }

// Sync waits for the work before the event.
func (e *Event) Sync() error { return e.device.do(doEventSync, arguments{x: e.handle}) }

// Close releases the event; streams that wait for it still do. A second call does nothing.
func (e *Event) Close() error {
	if e.handle == 0 {
		return nil
	}
	err := e.device.do(doEventDestroy, arguments{x: e.handle})
	e.handle = 0
	return err
}
