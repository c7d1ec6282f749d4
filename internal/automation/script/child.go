package script

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"modernc.org/quickjs"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/reexec"
)

// Role is this program as the interpreter of one script.
var Role = reexec.Role{Name: "chela-script", Main: runChild}

func runChild([]string) int {
	if err := interpret(bufio.NewReader(os.Stdin), os.Stdout); err != nil {
		line, _ := codec.Marshal(report{Error: err.Error()})
		fmt.Printf("%s\n", line)
	}
	return 0
}

// evalAsync allows await outside functions. The result is a promise of {value}.
const evalAsync = 1 << 7

func interpret(in *bufio.Reader, out io.Writer) error {
	var j job
	line, err := in.ReadString('\n')
	if err = errors.Join(err, codec.Unmarshal([]byte(line), &j)); err != nil {
		return err
	}
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	vm.SetMemoryLimit(uintptr(j.MemoryBytes))
	vm.SetMaxStackSize(2000)
	left := time.Duration(j.Millis) * time.Millisecond
	// compute runs f, and all that it sets off, on what is left of the script's time.
	compute := func(f func() error) error {
		began := time.Now()
		alarm := time.AfterFunc(left, func() {
			line, _ := codec.Marshal(report{Error: fmt.Sprintf("the script computed for more than %d ms (interpreter.timeout)", j.Millis)})
			fmt.Fprintf(out, "%s\n", line)
			syscall.Exit(0)
		})
		defer func() { left -= time.Since(began); alarm.Stop() }()
		if err := f(); err != nil {
			return err
		}
		if _, err := vm.ExecutePendingJobs(); err != nil {
			return err
		}
		text, err := vm.Eval("__host.report()", quickjs.EvalGlobal)
		if err == nil {
			_, err = fmt.Fprintln(out, text)
		}
		return err
	}
	for err = compute(func() error { return begin(vm, line, j.Source) }); err == nil; {
		if line, err = in.ReadString('\n'); err == nil {
			err = compute(func() error {
				_, err := vm.Call("__host.settle", line)
				return err
			})
		}
	}
	if text := err.Error(); text == "null" || strings.Contains(text, "out of memory") {
		return errors.New(outOfMemory)
	}
	return err
}

// begin starts the script. Its value is that of its last statement, or what it returns.
func begin(vm *quickjs.VM, job, source string) error {
	if _, err := vm.Call(prelude, job); err != nil {
		return err
	}
	if _, err := vm.Compile(source, quickjs.EvalGlobal|evalAsync); err != nil {
		source = "await (async () => {" + source + "\n})()"
	}
	promise, err := vm.EvalValue(source, quickjs.EvalGlobal|evalAsync)
	if err == nil {
		_, err = vm.Call("__host.follow", promise)
	}
	return err
}

const outOfMemory = "the script ran out of memory (interpreter.memoryLimit)"

// prelude is all that a script has beyond the language. Nothing in it is trusted: the
// gateway checks every step that it is asked for.
const prelude = `(text => {
  const job = JSON.parse(text), { stringify, parse } = JSON;
  let asked = [], waiting = [], log = "", end;
  const show = v => typeof v === "string" ? v : v instanceof Error ? String(v) : stringify(v) ?? "";
  const ask = step => {
    const frozen = parse(stringify(step));
    return new Promise((resolve, reject) => asked.push({ step: frozen, resolve, reject }));
  };

  const names = new Map([["readFile", "read"], ["writeFile", "write"], ["editFile", "edit"]]);
  for (const name of job.tools) names.set(name.replace(/[_-]+(.)/g, (_, c) => c.toUpperCase()), name);
  for (const name of job.tools) names.set(name, name);
  const tools = new Proxy({}, {
    get: (_, key) => key === "then" ? undefined : (args = {}) => ask({ tool: names.get(key) ?? String(key), args }),
    has: (_, key) => job.tools.includes(names.get(key)),
    ownKeys: () => job.tools,
    getOwnPropertyDescriptor: () => ({ enumerable: true, configurable: true }),
  });

  let seed = job.seed;
  Math.random = () => {
    let t = seed = seed + 0x6d2b79f5 | 0;
    t = Math.imul(t ^ t >>> 15, t | 1);
    t ^= t + Math.imul(t ^ t >>> 7, t | 61);
    return ((t ^ t >>> 14) >>> 0) / 2 ** 32;
  };
  delete globalThis.performance;
  Date.now = () => job.now;
  globalThis.Date = new Proxy(Date, {
    construct: (real, args) => args.length ? new real(...args) : new real(job.now),
    apply: real => String(new real(job.now)),
  });

  const print = (...values) => { if (log.length < 1e5) log += values.map(show).join(" ") + "\n"; };
  const progress = text => { ask({ progress: show(text) }).catch(() => print(text)); };
  Object.assign(globalThis, {
    tools, input: job.input ?? {}, phase: progress, log: progress,
    console: { log: print, info: print, warn: print, error: print, debug: print },
    llm: (prompt, options = {}) => ask({ question: { ...options, prompt: show(prompt) } }).then(text => options.schema ? parse(text) : text),
    subagent: (subagent_type, description) => tools.task({ subagent_type, description }),
    agent: (agentId, description) => tools.task({ subagent_type: "general-purpose", agentId, description }),
    parallel: (steps, options = {}) => Promise.all(steps.map(async step => {
      try { return await (typeof step === "function" ? step() : step); } catch (error) { if (options.returnExceptions) return error; throw error; }
    })),
    __host: {
      follow: promise => void promise.then(({ value }) => value).then(value => { end = { value: show(value) }; }).catch(error => {
        const short = error === null || String(error).includes("out of memory");
        end = { error: short ? "` + outOfMemory + `" : show(error) + (error?.stack?.match(/:\d+:\d+/)?.[0].replace(/:(\d+).*/, " (line $1)") ?? "") || "it threw nothing" };
      }),
      settle: text => parse(text).forEach((result, i) => result.failed ? waiting[i].reject(new Error(result.text)) : waiting[i].resolve(result.text)),
      report() {
        [waiting, asked] = [end?.error ? [] : asked, []];
        if (waiting.length) return stringify({ steps: waiting.map(w => w.step) });
        return stringify({ log, ...end ?? { error: "the script waits for something that will never happen" } });
      },
    },
  });
})`
