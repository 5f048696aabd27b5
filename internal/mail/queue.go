package mail

// A pattern is the sender and the tag that a receive asks for. Either may be a wildcard.
type pattern struct{ peer, tag int32 }

// forms is the number of ways to place wildcards in a pattern.
const forms = 4

func (p pattern) form() (form int) {
	if p.peer == AnyRank {
		form |= 1
	}
	if p.tag == AnyTag {
		form |= 2
	}
	return form
}

// in returns the pattern of some form that matches a message from p.peer with p.tag.
func (p pattern) in(form int) pattern {
	if form&1 != 0 {
		p.peer = AnyRank
	}
	if form&2 != 0 {
		p.tag = AnyTag
	}
	return p
}

// A queue is requests in the order in which they came. A request can be in one
// queue for each form, and the methods are told which of its links to use.
type queue struct{ first, last *Request }

type link struct{ previous, next *Request }

func (q *queue) push(r *Request, form int) {
	if r.links[form].previous = q.last; q.last == nil {
		q.first = r
	} else {
		q.last.links[form].next = r
	}
	q.last = r
}

func (q *queue) remove(r *Request, form int) {
	l := r.links[form]
	if l.previous == nil {
		q.first = l.next
	} else {
		l.previous.links[form].next = l.next
	}
	if l.next == nil {
		q.last = l.previous
	} else {
		l.next.links[form].previous = l.previous
	}
	r.links[form] = link{}
}

// An index has a queue for each pattern, so that matching takes the same time however many requests wait.
type index [forms]struct {
	// One queue lies outside the map, since most programs need no more.
	pattern
	queue
	others map[pattern]queue
}

func (x *index) first(p pattern) *Request {
	switch part := &x[p.form()]; {
	case part.first != nil && part.pattern == p:
		return part.first
	case len(part.others) == 0:
		return nil
	default:
		return part.others[p].first
	}
}

func (x *index) push(p pattern, r *Request) {
	form := p.form()
	part := &x[form]
	if part.first == nil && x.first(p) == nil {
		part.pattern = p
	} else if part.first == nil || part.pattern != p {
		if part.others == nil {
			part.others = map[pattern]queue{}
		}
		q := part.others[p]
		q.push(r, form)
		part.others[p] = q
		return
	}
	part.push(r, form)
}

func (x *index) remove(p pattern, r *Request) {
	form := p.form()
	part := &x[form]
	if part.first != nil && part.pattern == p {
		part.remove(r, form)
		return
	}
	q := part.others[p]
	if q.remove(r, form); q.first == nil {
		delete(part.others, p)
	} else {
		part.others[p] = q
	}
}
