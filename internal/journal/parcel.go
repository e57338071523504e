package journal

import "context"

// parcel is what one master sends another: the data itself, or the name of an object that holds it.
type parcel struct {
	Data []byte `pack:"data"`
	Blob string `pack:"blob"`
}

// Pack encodes what v points to for another master, small enough for a message whatever its size.
func (l *Log) Pack(ctx context.Context, v any) ([]byte, error) {
	p := parcel{Data: l.codec.Marshal(v)}
	if len(p.Data) > l.maxPayload {
		name, sent, err := l.putBlob(ctx, p.Data)
		if err != nil {
			return nil, err
		}
		sent()
		p = parcel{Blob: name}
	}
	return l.codec.Marshal(&p), nil
}

// Unpack fills what v points to from what [Log.Pack] made.
func (l *Log) Unpack(ctx context.Context, packed []byte, v any) error {
	var p parcel
	err := l.codec.Unmarshal(packed, &p)
	if err == nil && p.Blob != "" {
		p.Data, err = l.blobs.Get(ctx, p.Blob)
	}
	if err != nil {
		return err
	}
	return l.codec.Unmarshal(p.Data, v)
}

// Discard frees what [Log.Pack] has stored.
func (l *Log) Discard(ctx context.Context, packed []byte) {
	var p parcel
	if l.codec.Unmarshal(packed, &p) == nil {
		_ = l.deleteBlob(ctx, p.Blob) // retention deletes what is left
	}
}
