<?php
// Publishes events to waggle, each exactly once. Needs PHP 8.1.
//
//   WAGGLE_URL=… WAGGLE_USERNAME=… WAGGLE_PASSWORD=… WAGGLE_API_KEY=… php publisher.php ACCOUNT

// Returns the events' ids once they are on disk, or throws. An event has Event, Data and, with the
// scope publish-any, Account. Give it an IdempotencyKey of your own if you may call again after an exception.
function waggle_publish(array $events, int $retrySeconds = 60): array
{
    $setting = fn (string $name) => getenv($name) ?: throw new RuntimeException("set $name");
    // Every try sends the same keys, so one whose answer was lost is not stored again.
    $prepare = fn (array $event) => ['Data' => (object) $event['Data'], 'IdempotencyKey' => $event['IdempotencyKey'] ?? bin2hex(random_bytes(16))] + $event;
    $url = rtrim($setting('WAGGLE_URL'), '/') . '/api/v1/events';
    $request = stream_context_create(['http' => [
        'method' => 'POST',
        'header' => [
            'Authorization: Basic ' . base64_encode($setting('WAGGLE_USERNAME') . ':' . $setting('WAGGLE_PASSWORD')),
            'X-Billbee-Api-Key: ' . $setting('WAGGLE_API_KEY'),
            'Content-Type: application/json',
        ],
        'content' => json_encode(array_map($prepare, array_values($events)), JSON_THROW_ON_ERROR | JSON_UNESCAPED_UNICODE | JSON_PRESERVE_ZERO_FRACTION),
        'timeout' => 30,
        'ignore_errors' => true,
        'follow_location' => 0, // A redirect would take the credentials along.
    ]]);

    $deadline = time() + $retrySeconds;
    for ($backoff = 0.1; ; $backoff = min(2 * $backoff, 5)) {
        $stream = @fopen($url, 'r', context: $request);
        $headers = $stream ? implode("\n", stream_get_meta_data($stream)['wrapper_data']) : '';
        $body = $stream ? (string) stream_get_contents($stream) : error_get_last()['message'] ?? 'no answer';
        $status = (int) substr($headers, strlen('HTTP/1.1 '), 3);
        $ids = json_decode($body, true)['Ids'] ?? null;
        if ($status === 202 && $ids !== null) {
            return $ids;
        }
        // 0 is no answer, and 202 one that was cut off.
        $temporary = in_array($status, [0, 202, 408, 429, 502, 503, 504]);
        $retryAfter = preg_match('/^Retry-After: *(\d+)/mi', $headers, $match) ? (int) $match[1] : 0;
        $wait = $retryAfter + $backoff * random_int(50, 100) / 100;
        if (!$temporary || time() + $wait > $deadline) {
            throw new RuntimeException("publishing failed with the status $status: $body");
        }
        usleep((int) ($wait * 1_000_000));
    }
}

// An example, which does not run when the file is included.
if (get_included_files()[0] === __FILE__ && PHP_SAPI === 'cli') {
    $account = $argv[1] ?? throw new RuntimeException('name an account');
    $ids = waggle_publish([
        ['Account' => $account, 'Event' => 'order.created', 'Data' => ['OrderNumber' => '10001', 'City' => 'Köln'], 'IdempotencyKey' => 'order-10001-v1'],
        ['Account' => $account, 'Event' => 'stockarticle.updated', 'Data' => ['Sku' => 'HONEY-500', 'Stock' => 41]],
    ]);
    echo 'published ', implode(' ', $ids), "\n";
}
