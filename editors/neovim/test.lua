-- Uses the language server in Neovim, set up by the lines in docs/editors.md. With `verdict` on the PATH:
--
--     nvim --clean --headless -l editors/neovim/test.lua

local checkout = vim.fs.abspath(vim.fs.dirname(arg[0]) .. '/../..')
local manual = table.concat(vim.fn.readfile(checkout .. '/docs/editors.md'), '\n')
assert(load(manual:match('```lua\n(.-)```')))()

local project = vim.fn.tempname()
vim.fn.mkdir(project .. '/specs', 'p')
vim.fn.mkdir(project .. '/stories', 'p')
vim.fn.writefile({
  '\u{feff}$val top = 5\r',
  '$when cart.pay (total) => (payload = ["é😀", total > top])\r',
}, project .. '/specs/cart.spec')
vim.fn.writefile({
  '$send cart.pay (total = 9)',
  '$expect (payload == ["é😀", 9 > top])',
}, project .. '/stories/cart.story')
vim.o.swapfile = false

local function wait_for(what, holds)
  assert(vim.wait(60000, holds, 10), 'gave up waiting for ' .. what .. ': ' .. vim.inspect(vim.diagnostic.get()))
end

local function line(number)
  return vim.fn.getline(number)
end

local function open(name)
  vim.cmd.edit(project .. '/' .. name)
  wait_for('the server', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
end

local function go_to(text)
  assert(vim.fn.search('\\V' .. text, 'cw') > 0, text)
end

local function replace(old, new)
  go_to(old)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  vim.api.nvim_buf_set_text(0, row - 1, column, row - 1, column + #old, { new })
end

local function diagnostics(count)
  wait_for(count .. ' diagnostics', function() return #vim.diagnostic.get(0) == count end)
  return vim.diagnostic.get(0)
end

local function ask(method)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  local answer = client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 60000, 0)
  return assert(answer.result, vim.inspect(answer))
end

-- A mistake is underlined as it is typed, and its quick fix mends it.
open('stories/cart.story')
replace('9 > top', 'lenn("123456789") > top')
local mistake = diagnostics(1)[1]
assert(line(2):sub(mistake.col + 1, mistake.end_col) == 'lenn', vim.inspect(mistake))
replace('lenn("123456789")', 'flor(9)')
go_to('flor')
vim.lsp.buf.code_action({ apply = true })
wait_for('the fix', function() return line(2):find('floor(9)', 1, true) end)
diagnostics(0)

-- Saving shows a failed expectation.
replace('total = 9', 'total = 1')
vim.cmd('silent write')
assert(diagnostics(1)[1].lnum == 1)

-- The lens shows the trace.
local shown = ''
vim.notify = function(message) shown = message end
go_to('$send')
wait_for('the lens', function() return #vim.lsp.codelens.get({ bufnr = 0 }) == 1 end)
vim.lsp.codelens.run()
wait_for('the trace', function() return shown:find('payload = ["é😀",false]', 1, true) end)

-- Colours, hover, completion and the outline.
go_to('top')
wait_for('colours', function()
  local token = (vim.lsp.semantic_tokens.get_at_pos() or {})[1]
  return token and token.type == 'variable' and token.modifiers.readonly
end)
assert(ask('textDocument/hover').contents.value:find('top = 5', 1, true))
assert(vim.iter(ask('textDocument/completion')):any(function(item) return item.label == 'top' end))
assert(ask('textDocument/documentSymbol')[1].name == 'cart.pay')

-- A rename reaches a file that is not open, and keeps its byte-order mark and line ends.
vim.lsp.buf.rename('größe')
wait_for('the rename', function() return line(2):find('> größe]', 1, true) end)
vim.cmd('silent wall')
local spec = assert(io.open(project .. '/specs/cart.spec', 'rb')):read('*a')
assert(spec == '\u{feff}$val größe = 5\r\n$when cart.pay (total) => (payload = ["é😀", total > größe])\r\n', spec)

-- The definition is in that file, which is then formatted.
go_to('größe')
vim.lsp.buf.definition()
wait_for('the definition', function() return vim.fn.expand('<cword>') == 'größe' and vim.fn.expand('%:t') == 'cart.spec' end)
replace(' = 5', '=5')
vim.lsp.buf.format({ timeout_ms = 60000 })
assert(line(1) == '$val größe = 5', line(1))

print('Neovim: all passed\n')
