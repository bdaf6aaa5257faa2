package guard

import "os"

// Record is what a Guard knows, in a form that another process can take over.
type Record struct {
	Watches  []watchRecord
	Absences []absenceRecord
}

type watchRecord struct {
	Base, Name string
	Part       part
	Was        []fileRecord
}

type fileRecord struct {
	Name, Text []byte
	Mode       os.FileMode
}

type absenceRecord struct {
	Base, Dir        string
	Forbidden, Known []string
}

// Record returns how the items were when the watch began.
func (g *Guard) Record() (r Record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.watches {
		record := watchRecord{Base: w.root.Name(), Name: w.name, Part: w.part}
		for name, f := range w.was {
			record.Was = append(record.Was, fileRecord{[]byte(name), []byte(f.text), f.mode})
		}
		r.Watches = append(r.Watches, record)
	}
	for _, a := range g.absences {
		r.Absences = append(r.Absences, absenceRecord{a.root.Name(), a.dir, a.forbidden, a.known})
	}
	return r
}

// Resume carries on the watch of a Guard whose process has died.
func Resume(r Record, approved Approved) (*Guard, error) {
	g := &Guard{approved: approved}
	for _, record := range r.Watches {
		root, err := g.root(record.Base)
		if err != nil {
			return nil, err
		}
		w := &watch{root: root, name: record.Name, part: record.Part, was: tree{}}
		for _, f := range record.Was {
			w.was[string(f.Name)] = file{f.Mode, string(f.Text)}
		}
		g.watches = append(g.watches, w)
	}
	for _, a := range r.Absences {
		root, err := g.root(a.Base)
		if err != nil {
			return nil, err
		}
		g.absences = append(g.absences, &absence{root, a.Dir, a.Forbidden, a.Known})
	}
	g.start()
	return g, nil
}
