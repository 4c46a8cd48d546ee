# For kernel_figures.sh: reads the compiler's log and then the disassembly, and prints one row.
function place(hex, i, value) {
  for (i = 1; i <= length(hex); i++) value = 16 * value + index("0123456789abcdef", substr(hex, i, 1)) - 1
  return value / 16
}
function count(pattern, first, last, i, total) {
  for (i = first; i <= last; i++) {
    total += operation[i] ~ pattern
    if (operation[i] ~ /^CALL/ && target[i] > round_last) total += count(pattern, target[i], end_of(target[i]))
  }
  return total + 0
}
function end_of(i) {
  while (i < size && operation[i] !~ /^RET/) i++
  return i
}

FNR == NR {
  if (/Compiling entry function/) advancing = /acflow_advance/
  if (advancing && /stack frame/) for (i = 2; i < NF; i++) {
    if ($(i + 1) == "stack") stack += $(i - 1)
    if ($(i + 2) == "stores,") spilled += $(i - 1)
  }
  if (advancing && /Used [0-9]+ registers/) registers = $5
  next
}

$1 ~ /^\/\*[0-9a-f]+\*\/$/ {
  size = place(substr($1, 3, length($1) - 4))
  operation[size] = $2 ~ /^@/ ? $3 : $2
  if (operation[size] ~ /^(BRA|CALL)/ && match($0, /0x[0-9a-f]+ *;/)) {
    address = substr($0, RSTART + 2, RLENGTH - 3)
    sub(/ +/, "", address)
    target[size] = place(address)
  }
}

END {
  round_last = size
  for (i = 0; i <= size; i++) {
    if (operation[i] ~ /^BRA/ && i - target[i] > round && count("^ATOM", target[i], i)) {
      round = i - target[i] + 1
      round_first = target[i]
      round_end = i
    }
  }
  round_last = round_end
  for (i = round_first; i < round_last; i++) {
    if (operation[i] !~ /^BRA/ || target[i] >= i || count("^(VOTE|ATOM)", target[i], i)) continue
    if (count(".", target[i], i) > step) step = count(".", first = target[i], last = i)
  }
  doubles = "^(D(ADD|MUL|FMA|SETP|MNMX)|MUFU.*64H|[FI]2[FI].*F64|FRND.*F64)"
  row = name
  gsub(/,/, " | ", row)
  printf "| %s | %d | %d | %d | %d | %d | %d | %d | %d |\n", row, registers, stack, spilled, step,
    count("^MUFU", first, last), count("^LD[GL]?(\\.|$)", first, last), count(doubles, first, last), round
  if (name ~ /,single,/ && count(doubles, 0, size)) {
    print "double precision in " name > "/dev/stderr"
    exit 1
  }
}
