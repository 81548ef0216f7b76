// A formatter of Baton's would turn off the default one, so the hook listens to RSpec's reporter.
import type { Runner } from './runner.ts';
import { readEvents } from './shared/events.ts';

const HOOK = String.raw`
hooks = File.dirname(__FILE__)
if ENV['PATH'].to_s.include?("#{hooks}/bin")
  ENV['PATH'] = ENV['PATH'].split(':').reject { |entry| entry.start_with?(hooks) }.join(':')
  options = ENV['SPEC_OPTS'].to_s.sub(/ ?--require "[^"]*baton_rspec.rb"/, '')
  ENV['SPEC_OPTS'] = options.empty? ? nil : options
  is_session, *stems = File.read("#{hooks}/rspec.txt", encoding: 'UTF-8').split("\n")
  file = File.open("#{hooks}/results/rspec-#{Process.pid}-#{Time.now.to_f}", 'ab')
  file.sync = true

  # Loading the JSON library would fix its version before Bundler can choose one.
  encode = lambda do |value|
    next value.nil? ? 'null' : value.to_s unless value.is_a?(String)
    text = value[0, 4000].dup.force_encoding('UTF-8').scrub
    '"' + text.gsub(/["\\\x00-\x1f]/) { |character| format('\u%04x', character.ord) } + '"'
  end
  report = ->(event) { file.write('{' + event.map { |key, value| "\"#{key}\":#{encode.(value)}" }.join(',') + "}\n") }
  report.(begin: 'rspec')

  statuses = { example_passed: 'passed', example_failed: 'failed', example_pending: 'skipped' }
  left = 0
  RSpec::Core::Reporter.prepend(Module.new do
    define_method(:notify) do |event, notification|
      if equal?(RSpec.configuration.instance_variable_get(:@reporter))
        left = notification.count if event == :start
        report.(end: true) if event == :close && left <= 0
        if statuses[event]
          left -= 1
          example = notification.example
          path = example.metadata[:rerun_file_path] || example.file_path
          line = example.metadata[:line_number] if path == example.file_path
          status = RSpec.configuration.dry_run? ? 'skipped' : statuses[event]
          report.(name: example.full_description, status: status, file: File.expand_path(path), line: line,
                  message: example.exception && example.exception.message.to_s)
        end
      end
      super(event, notification)
    end

    define_method(:notify_non_example_exception) do |error, context|
      path = context[/ loading (\S+)\.$/, 1]
      report.(name: path ? File.basename(path) : context, status: 'unloadable', file: path && File.expand_path(path),
              message: error.message.to_s)
      super(error, context)
    end
  end)

  RSpec::Core::Configuration.prepend(Module.new do
    define_method(:files_to_run) { super().select { |path| stems.empty? || stems.include?(File.basename(path, '.*')) } }
    define_method(:fail_fast) { is_session == 'true' ? nil : super() }
    define_method(:failure_exit_code) { is_session == 'true' ? 0 : super() }
  end)
end
`;

export const rspec: Runner = {
  name: 'rspec',
  usedWith: /_spec\.rb$/,
  hook: ({ selection, stems }) => ({
    files: { 'baton_rspec.rb': HOOK, 'rspec.txt': [selection !== null, ...(stems ?? [])].join('\n') },
    prelude: `export SPEC_OPTS="\${SPEC_OPTS:+$SPEC_OPTS }--require \\"$hooks/baton_rspec.rb\\""`,
  }),
  read: readEvents,
};
