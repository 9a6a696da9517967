"""Seeded random programs that print their registers, flags and memory.

They use no library and keep addresses out of their data, so every run of one is the same. r15
points at the data and r14 counts loops; all other registers are fair game, the translator's own
scratch registers above all.
"""

import random

REGISTERS = [
    ("rax", "eax", "ax", "al"),
    ("rcx", "ecx", "cx", "cl"),
    ("rdx", "edx", "dx", "dl"),
    ("rbx", "ebx", "bx", "bl"),
    ("rbp", "ebp", "bp", "bpl"),
    ("rsi", "esi", "si", "sil"),
    ("rdi", "edi", "di", "dil"),
    *[(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 14)],
]
FAVOURITES = [REGISTERS[0], REGISTERS[1], REGISTERS[10], REGISTERS[10]]
POINTERS = ["qword ptr", "dword ptr", "word ptr", "byte ptr"]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
DATA_BYTES = 32768

TEMPLATE = """
    .intel_syntax noprefix
    .globl _start
_start:
    lea r15, [rip + data]
    cmp qword ptr [rsp], 1
    je 1f
    lea rax, [rip + handler]
    mov [rip + action], rax
    lea rax, [rip + restorer]
    mov [rip + action + 16], rax
    mov eax, 13 /* rt_sigaction(SIGALRM) */
    mov edi, 14
    lea rsi, [rip + action]
    xor edx, edx
    mov r10d, 8
    syscall
    mov eax, 38 /* setitimer */
    xor edi, edi
    lea rsi, [rip + timer]
    syscall
1:  {start}
    cmp eax, ecx
2:  call body
    dec qword ptr [rip + passes]
    jnz 2b
    {save}
    mov eax, 1
    mov edi, 1
    mov rsi, r15
    mov edx, {data_bytes} + 1024
    syscall
    mov eax, 231
    xor edi, edi
    syscall

    .type handler, @function
handler:
    mov r11, rsp
    pcmpeqd xmm1, xmm1
    ret
    .size handler, . - handler
    .type restorer, @function
restorer:
    mov eax, 15
    syscall
    .size restorer, . - restorer

    .type body, @function
body:
    {body}
    ret
    .size body, . - body
{functions}
    .data
    .p2align 6
data: .quad {data}
saved: .zero 1024
passes: .quad {passes}
action: .quad 0, 0x14000000, 0, 0
timer: .quad 0, {microseconds}, 0, {microseconds}
pointer: .quad 0
"""


class Generator:
    def __init__(self, seed, cpu_flags):
        self.random = random.Random(seed)
        self.labels = 0
        self.functions = []
        self.simple = [self.arithmetic] * 5 + [self.moves] * 4 + [self.flag_users] * 3
        self.simple += [self.shifts, self.sse, self.string, self.through_a_pointer]
        self.simple += [self.avx2] * ("avx2" in cpu_flags)
        self.simple += [self.avx512] * ({"avx512bw", "avx512vl"} <= cpu_flags)

    def pick(self, *choices):
        return self.random.choice(choices)

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def register(self):
        return self.random.choice(REGISTERS + FAVOURITES * 2)

    def address(self):
        offset = self.random.randrange(DATA_BYTES - 64)
        return self.pick(f"[r15 + {offset}]", f"[r15 + {offset}]", f"[rip + data + {offset}]")

    def operands(self, size):
        one, other = self.register()[size], self.register()[size]
        memory = f"{POINTERS[size]} {self.address()}"
        number = self.random.randrange(128)
        return self.pick(
            f"{one}, {other}", f"{one}, {memory}", f"{memory}, {one}", f"{memory}, {number}"
        )

    def arithmetic(self):
        size = self.random.randrange(4)
        if self.random.random() < 0.3:
            name = self.pick("inc", "dec", "neg", "not", "mul")
            return [f"{name} {self.register()[size]}"]
        name = self.pick("add", "add", "sub", "adc", "sbb", "xor", "or", "cmp", "test")
        return [f"{name} {self.operands(size)}"]

    def moves(self):
        one, other = self.register(), self.register()
        return self.pick(
            [f"mov {self.operands(self.random.randrange(4))}"],
            [f"lea {one[0]}, [{other[0]} + {one[0]} * 4 + 77]"],
            [f"xchg {one[0]}, {other[0]}"],
            [f"push {one[0]}", f"pop {other[0]}"],
            [f"push qword ptr {self.address()}", f"pop qword ptr {self.address()}"],
        )

    def flag_users(self):
        one, condition = self.register(), self.pick(*CONDITIONS)
        return self.pick(
            [f"set{condition} {one[3]}"],
            [f"cmov{condition} {one[0]}, {self.address()}"],
            [self.pick("lahf", "sahf", "cmc", "stc")],
            ["pushf", f"pop {one[0]}", f"and {one[1]}, 0x8d5"],
        )

    def shifts(self):
        name = self.pick("shl", "sar", "rol", "rcr")
        count = self.pick("cl", "0", "1", "7")
        return [f"{name} {self.register()[self.random.randrange(4)]}, {count}"]

    def through_a_pointer(self):
        pointer, index = self.random.sample(REGISTERS[:3] + REGISTERS[9:], 2)
        return [
            f"movzx {index[1]}, {index[3]}",
            f"lea {pointer[0]}, [rip + data]",
            f"{self.pick('mov', 'adc')} {index[0]}, [{pointer[0]} + {index[0]} * 8]",
            f"mov {pointer[0]}, {index[0]}",
        ]

    def string(self):
        name = self.pick("rep movsb", "rep stosd", "repe cmpsb", "repne scasb", "movsq")
        return [
            f"lea rsi, {self.address()}",
            f"lea rdi, [r15 + {self.random.randrange(DATA_BYTES - 64)}]",
            f"mov ecx, {self.random.randrange(12)}",
            name,
            "mov rsi, rcx",
            "mov rdi, rax",
        ]

    def sse(self):
        one, other = self.random.sample(range(4), 2)
        return [
            self.pick(
                f"movups xmm{one}, {self.address()}",
                f"movups {self.address()}, xmm{one}",
                f"addsd xmm{one}, {self.address()}",
                f"maxps xmm{one}, xmm{other}",
                f"movq xmm{one}, {self.register()[0]}",
                f"pshufd xmm{one}, xmm{other}, 27",
            )
        ]

    def avx2(self):
        one, other = self.random.sample(range(4), 2)
        return self.pick(
            [f"vpshufd ymm{one}, {self.address()}, 27"],
            [f"vmaskmovps ymm{one}, ymm{other}, {self.address()}"],
            [f"vmaskmovpd {self.address()}, ymm{one}, ymm{other}"],
            [
                f"vpsrld ymm12, ymm{one}, 20",
                f"vmovaps ymm9, ymm{other}",
                "mov r11, r15",
                f"vpgatherdd ymm{one}, [{self.pick('r11', 'r15')} + ymm12 * 4], ymm9",
                "mov r11, rax",
            ],
        )

    def avx512(self):
        one, other = self.random.sample(range(4), 2)
        return self.pick(
            [f"kmovq k1, {self.register()[0]}"],
            [f"vaddpd zmm{one}{{k1}}, zmm{other}, {self.address()}"],
            [f"vmovdqu8 {self.address()}{{k1}}, {self.pick('x', 'y', 'z')}mm{one}"],
            [
                f"vpsrld zmm25, zmm{one}, 20",
                "kmovw k2, k1",
                f"vpscatterdd [r15 + zmm25 * 4]{{k2}}, zmm{other}",
            ],
        )

    def run(self, longest):
        count = self.random.randrange(longest + 1)
        return [line for _ in range(count) for line in self.pick(*self.simple)()]

    def skip(self):
        label = self.label()
        if self.random.random() < 0.2:
            branch = self.pick("jrcxz", "loop", "loopne")
            return [f"{branch} {label}", *self.arithmetic(), f"{label}:"]
        return [f"j{self.pick('mp', *CONDITIONS)} {label}", *self.run(4), f"{label}:"]

    def loop(self):
        label = self.label()
        inside = self.run(3) + (self.skip() if self.random.random() < 0.3 else [])
        trips = self.random.randrange(1, 12)
        return [f"mov r14d, {trips}", f"{label}:", *inside, "dec r14d", f"jnz {label}"]

    def function(self):
        name = f"function{len(self.functions)}"
        pops = self.random.random() < 0.2
        inside = self.run(4)
        loops = ["dec r14d", f"jnz {name}"] if self.random.random() < 0.3 else []
        self.functions.append(
            [f".type {name}, @function", f"{name}:", *inside, *loops, "ret 8" if pops else "ret"]
            + [f".size {name}, . - {name}"]
        )
        store = [f"lea r14, [rip + {name}]", "mov [rip + pointer], r14", "mov r14d, 3"]
        call = self.pick(f"call {name}", "call [rip + pointer]")
        return [*store, *["push rax"] * pops, call]

    def indirect_jump(self):
        label, via = self.label(), self.register()
        return [f"lea {via[0]}, [rip + {label}]", f"jmp {via[0]}", f"{label}:", f"mov {via[1]}, 5"]

    def changed_return(self):
        name, label = f"function{len(self.functions)}", self.label()
        change = [f"lea r14, [rip + {label}]", f"cmov{self.pick(*CONDITIONS)} r14, [rsp]"]
        self.functions.append(
            [f".type {name}, @function", f"{name}:", *self.run(3), *change, "mov [rsp], r14"]
            + ["ret", f".size {name}, . - {name}"]
        )
        return [f"call {name}", *self.run(2), f"{label}:"]

    def changed_pointer(self):
        near, far, slot = self.label(), self.label(), self.label()
        lines = [".data", ".p2align 3", f"{slot}: .quad 0", ".text"]
        lines += [f"lea r14, [rip + {near}]", f"mov [rip + {slot}], r14", f"lea r14, [rip + {far}]"]
        lines += [f"cmov{self.pick(*CONDITIONS)} r14, [rip + {slot}]", f"mov [rip + {slot}], r14"]
        return [*lines, f"jmp [rip + {slot}]", f"{near}:", *self.run(2), f"{far}:"]

    def system_call(self):
        """getppid goes straight to the kernel, and a bad mprotect through the runtime."""
        return [f"mov eax, {self.pick(110, 10)}", "mov edi, 1", "syscall"] + [
            f"mov {name}, 3" for name in ("eax", "ecx", "r11d")
        ]

    def piece(self):
        kinds = [self.skip] * 12 + [self.loop] * 8 + [self.function] * 6 + [self.indirect_jump] * 3
        kinds += [self.changed_return, self.changed_pointer] * 2
        return self.run(6) + self.pick(*kinds, self.system_call)()


def random_program(seed, cpu_flags, pieces=60, passes=1, microseconds=100):
    """Assembly source. Given an argument, the program takes a timer signal every `microseconds`."""
    generator = Generator(seed, cpu_flags)
    number = generator.random.getrandbits
    body = [line for _ in range(pieces) for line in generator.piece()]
    save = [f"mov [rip + saved + {8 * i}], {names[0]}" for i, names in enumerate(REGISTERS)]
    save += [f"movups [rip + saved + {128 + 16 * i}], xmm{i}" for i in range(4)]
    return TEMPLATE.format(
        start="\n".join(f"mov {names[0]}, {number(63)}" for names in REGISTERS),
        body="\n".join([*body, "pushf", "pop rax", "and eax, 0x8d5", "add [r15], rax"]),
        functions="\n".join(line for function in generator.functions for line in function),
        save="\n".join(save),
        data=", ".join(str(number(64)) for _ in range(DATA_BYTES // 8)),
        data_bytes=DATA_BYTES,
        passes=passes,
        microseconds=microseconds,
    )
